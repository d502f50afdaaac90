/** Signing in. The Lobby takes over from there. */
import { guest, login, newDeviceId, password, register, zones } from "/sdk/index.js";
import { byId, make, onClick, onSubmit, show, showError } from "./dom.js";
import { showHops } from "./hops.js";
import { Lobby } from "./lobby.js";
/** Wraps a store that the browser may refuse. A guest then lasts until the next reload. */
function memory(store) {
    const fallback = new Map();
    return {
        get(key) {
            try {
                return store().getItem(`muster.${key}`) ?? fallback.get(key);
            }
            catch {
                return fallback.get(key);
            }
        },
        set(key, value) {
            try {
                store().setItem(`muster.${key}`, value);
            }
            catch {
                fallback.set(key, value);
            }
        },
    };
}
const browser = memory(() => localStorage);
const tab = memory(() => sessionStorage);
const guestName = byId("guest-name", HTMLInputElement);
let signingIn = false;
// The SDK also says goodbye when the page goes, which is no signing out.
let unloading = false;
addEventListener("pagehide", () => (unloading = true));
addEventListener("pageshow", () => (unloading = false));
async function showSignIn() {
    show("sign-in");
    showHops();
    const list = await zones(location.origin);
    const chosen = list.find((zone) => zone.name === tab.get("zone")) ?? list.find((zone) => zone.state === "open");
    byId("zones").replaceChildren(...list.map((zone) => {
        const radio = Object.assign(make("input", ""), { type: "radio", name: "zone", checked: zone === chosen });
        radio.value = zone.name;
        radio.onchange = () => tab.set("zone", zone.name);
        const load = zone.state === "open" ? `${zone.players} of ${zone.capacity} players` : "closed";
        return make("label", "", radio, make("b", "grow", zone.name), make("span", "small", load));
    }));
}
async function signIn(credential) {
    if (signingIn)
        return undefined;
    signingIn = true;
    try {
        const zone = document.querySelector("#zones :checked")?.value ?? tab.get("zone") ?? "";
        const session = await login(location.origin, credential, { zone });
        tab.set("zone", zone);
        session.on("close", (reason) => {
            if ((reason.code === "left" && !unloading) || reason.code === "replaced")
                tab.set("resume", "");
            showError(reason);
        });
        const lobby = new Lobby(session, () => void showSignIn().catch(showError));
        await lobby.open();
        return lobby;
    }
    finally {
        signingIn = false;
    }
}
/** Each name has a device id of its own, so that two tabs can be two players. */
async function signInAsGuest(name) {
    const device = browser.get(`device.${name}`) ?? newDeviceId();
    browser.set(`device.${name}`, device);
    const lobby = await signIn(guest(device, name));
    if (lobby) {
        browser.set("guest", name);
        tab.set("guest", name);
        tab.set("resume", "yes");
    }
    return lobby;
}
onClick("dismiss-error", () => undefined);
onSubmit("guest-form", async (button) => {
    const lobby = await signInAsGuest(guestName.value.trim());
    if (button === "guest-duel")
        await lobby?.duelBot();
});
onSubmit("password-form", async (button) => {
    const secret = byId("password", HTMLInputElement);
    await signIn((button === "register" ? register : password)(byId("account-name", HTMLInputElement).value, secret.value));
    secret.value = "";
    tab.set("resume", "");
});
// A reload keeps a guest signed in. A new tab asks first, as it would replace the other.
guestName.value = tab.get("guest") ?? browser.get("guest") ?? "";
showHops();
const resumed = tab.get("resume") ? await signInAsGuest(guestName.value).catch(showError) : undefined;
if (!resumed)
    await showSignIn().catch(showError);
