import { obtain } from "./download.js";
import { fromWire, MusterError } from "./error.js";
import { follow } from "./hop.js";
import { Link } from "./link.js";
import { Session } from "./session.js";
import { astray } from "./trail.js";
import { SignedIn as Answer } from "./wire.js";
/** A first login is repeated this often if its Lobby goes just as the client comes. */
const hopRetries = 2;
/** Signs in with a secret that the device keeps. The name is read when the player is created. */
export function guest(deviceId, name = "") {
    return { guest: { deviceId, name } };
}
/** Signs in to an existing account. */
export function password(name, password) {
    return { password: { name, password, register: false } };
}
/** Creates an account and signs in to it. */
export function register(name, password) {
    return { password: { name, password, register: true } };
}
/** Signs in with a proof that the game's identity provider of that name accepts. The first time creates the account. */
export function external(provider, proof) {
    return { external: { provider, proof } };
}
/** Signs in with an earlier session's token. */
export function fromToken(token) {
    return { token };
}
/** Makes up a guest's secret. Keep it: it is the only key to that player. */
export function newDeviceId() {
    // Unlike randomUUID, this also works on a page served over plain HTTP.
    return Array.from(crypto.getRandomValues(new Uint8Array(16)), (b) => b.toString(16).padStart(2, "0")).join("");
}
/** Lists the zones. address is as for login. */
export async function zones(address, options = {}) {
    const [answer] = await askLogin(address, "ListZones", {}, options);
    const { zones = [] } = (answer ?? {});
    return zones.map((zone) => {
        const state = String(zone.state).replace("ZONE_STATE_", "").toLowerCase();
        return { name: "", players: 0, capacity: 0, message: "", ...zone, state };
    });
}
/**
 * Has Login send one of the game's bots to a mode's queue, or to a room. address is as for
 * login. A browser may ask only the Login that served its page.
 */
export async function addBot(address, mode, options = {}) {
    const url = new URL("bots", socketUrl(address).href.replace(/^ws/, "http"));
    const body = JSON.stringify({ mode, room_id: options.roomId });
    const response = await fetch(url, { method: "POST", body }).catch(() => {
        throw new MusterError("unavailable", `Login cannot be reached at ${url.host}`);
    });
    if (response.ok)
        return;
    const proxied = { code: "unavailable", message: `${url.host} would not add a bot (HTTP ${response.status})` };
    throw fromWire((await response.json().catch(() => proxied)));
}
/**
 * Signs in and follows the hop to a Lobby. address is Login's HTTP port: a
 * ws:// or http:// URL, or HOST:PORT. A page that Login serves passes location.origin.
 */
export async function login(address, credential, options = {}) {
    const entry = await enter(address, { zone: options.zone, ...credential }, options, hopRetries);
    const entrance = {
        patienceMs: options.reloginMs ?? 60_000,
        enter: (lost) => enter(address, successor(lost), options, 0),
        probe: () => zones(address, options),
    };
    return new Session(entry, entrance, options);
}
async function enter(address, request, options, retries) {
    const [answer, login] = await askLogin(address, "SignIn", { ...request, build: options.build }, options);
    const { playerId, sessionId, lobby: hop } = Answer.fill(answer);
    const { battleId = "", token, content: offer } = answer;
    const signedIn = { playerId, sessionId, battleId, token: toToken(token) };
    const content = await obtain(offer, options.contentCache);
    try {
        const [link, lobby] = await follow("lobby", hop, options.WebSocket);
        return { signedIn, content, link, login, lobby };
    }
    catch (error) {
        // A download may have outlasted the pass.
        if (retries === 0 || !(astray(error) || error.code === "pass_expired"))
            throw error;
        // The first failure names the node.
        return enter(address, successor(signedIn), options, retries - 1).catch(() => Promise.reject(error));
    }
}
function successor({ playerId, sessionId, token }) {
    return { zone: playerId.split("@")[1], token: token.token, afterSession: sessionId };
}
/** Returns a token's account. Like the functions below it asks Login, and needs no session. */
export async function account(address, token, options = {}) {
    const [answer] = await askLogin(address, "GetAccount", { token }, options);
    return toAccount(answer);
}
/** Lets the account also sign in with credential. It rejects with "name_taken" if another has that, and is safe to repeat. */
export async function linkAccount(address, token, credential, options = {}) {
    if (!("password" in credential || "external" in credential)) {
        throw new MusterError("invalid", "only a credential from register or external can be linked");
    }
    const [answer] = await askLogin(address, "LinkAccount", { ...credential, token }, options);
    return toAccount(answer);
}
/** Returns a token with a full lifetime again. Each sign-in does so too. */
export async function refreshToken(address, token, options = {}) {
    const [answer] = await askLogin(address, "RefreshToken", { token }, options);
    return toToken(answer);
}
/** Revokes the token, with all that it was refreshed from or into. An open session is the caller's to close. */
export async function signOut(address, token, options = {}) {
    await askLogin(address, "SignOut", { token }, options);
}
/** Revokes all of the account's tokens and ends its sessions. */
export async function signOutEverywhere(address, token, options = {}) {
    await askLogin(address, "SignOut", { token, everywhere: true }, options);
}
function toToken(fields) {
    const { token = "", expiresUnixMs = 0 } = (fields ?? {});
    return { token, expiresUnixMs: Number(expiresUnixMs) };
}
function toAccount(fields) {
    const { accountId = "", name = "", createdUnixMs = 0, methods = [], zones = [] } = (fields ?? {});
    return { accountId, name, createdUnixMs: Number(createdUnixMs), methods, zones };
}
async function askLogin(address, name, fields, options) {
    const url = socketUrl(address);
    const unreachable = `cannot reach Login at ${url.href}; check the address and that the cluster is running`;
    const link = await Link.open(url.href, "", unreachable, options.WebSocket);
    try {
        const answer = await link.request({ type: `muster.v1.${name}`, fields });
        return [answer, { role: "login", nodeId: link.nodeId, address: url.host, url: url.href }];
    }
    finally {
        link.close();
    }
}
function socketUrl(address) {
    try {
        const url = new URL(address.includes("://") ? address.replace(/^http/, "ws") : `ws://${address}`);
        if (url.pathname === "/")
            url.pathname = "/ws";
        return url;
    }
    catch {
        throw new MusterError("invalid", `${JSON.stringify(address)} is neither a URL nor HOST:PORT`);
    }
}
