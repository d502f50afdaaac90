/** Signing in. Home takes over from there. */
import { fromToken, guest, login, MusterError, newDeviceId, password, register, zones } from "/sdk/index.js";
import { attempt, fill, input, make, onClick, onSubmit, show, showError, words } from "./dom.js";
import { openHome } from "./home.js";
import { showHops } from "./hops.js";
import { browser, tab } from "./memory.js";
let signingIn = false;
function describe(zone) {
    return zone.state === "open" ? `${zone.players} of ${zone.capacity} players` : zone.state;
}
async function showSignIn() {
    show("sign-in");
    showHops();
    const list = await zones(location.origin);
    const chosen = list.find((zone) => zone.name === tab.get("zone")) ?? list.find((zone) => zone.state === "open") ?? list[0];
    fill("zones", 
    // One under maintenance can be chosen too, since it may have an allow-list.
    list.map((zone) => {
        const radio = Object.assign(make("input", ""), { type: "radio", name: "zone", value: zone.name, checked: zone === chosen });
        radio.onchange = () => tab.set("zone", zone.name);
        return make("label", "", radio, make("b", "grow", zone.name), make("span", "small", describe(zone)), words(zone.message, "note"));
    }));
}
/** device is where the browser keeps the guest's key, or "" for any other account. */
async function signIn(credential, device) {
    if (signingIn)
        return undefined;
    signingIn = true;
    try {
        const zone = document.querySelector("#zones :checked")?.value ?? tab.get("zone");
        const session = await login(location.origin, credential, { zone, build: 1 });
        tab.set("zone", zone);
        tab.set("device", device);
        tab.set("token", session.token.token);
        session.on("signedIn", ({ token }) => tab.set("token", token.token));
        session.on("close", (reason) => {
            if (reason.code === "replaced" || reason.code === "deleted")
                tab.set("token", "");
            showError(reason);
        });
        return await openHome(session, () => attempt(showSignIn()));
    }
    finally {
        signingIn = false;
    }
}
/** A reload keeps the player signed in, and leads it back into its battle. */
async function resume() {
    try {
        return tab.get("token") ? await signIn(fromToken(tab.get("token")), tab.get("device")) : undefined;
    }
    catch (error) {
        if (error instanceof MusterError && error.code === "token_invalid")
            tab.set("token", "");
        else
            showError(error);
        return undefined;
    }
}
onClick("dismiss-error", () => undefined);
// Each name has a device id of its own, so that two tabs can be two players.
onSubmit("guest-form", async (button) => {
    const name = input("guest-name").value.trim();
    const device = `device.${name}`;
    browser.set(device, browser.get(device) || newDeviceId());
    browser.set("guest", name);
    const lobby = await signIn(guest(browser.get(device), name), device);
    if (button === "guest-duel" && lobby?.idle)
        await lobby.rooms.duelBot();
});
onSubmit("password-form", async (button) => {
    await signIn((button === "register" ? register : password)(input("account-name").value, input("password").value), "");
    input("password").value = "";
});
// A page that comes back from the browser's cache has no links any more.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
input("guest-name").value = browser.get("guest");
showHops();
if (!(await resume()))
    attempt(showSignIn());
