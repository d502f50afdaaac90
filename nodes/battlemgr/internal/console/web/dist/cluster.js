// The nodes and the pools, which several views need, and the alerts that every view shows.
import { find, get } from "./api.js";
import { plural, span } from "./format.js";
import { banner, card, empty } from "./parts.js";
export const roles = [
    { role: "login", name: "Login", unit: "connections", lack: "Nobody can sign in." },
    { role: "playermgr", name: "PlayerMgr", unit: "logins", lack: "Nobody can sign in, and results and tasks wait." },
    { role: "lobby", name: "Lobby", unit: "players", lack: "Nobody can enter a zone." },
    { role: "battlemgr", name: "BattleMgr", unit: "tickets", lack: "Nobody is matched or let into a stream." },
    { role: "battle", name: "Battle", unit: "battles", lack: "No battle or supervised stream can start." },
];
export async function listNodes() {
    return (await get("nodes")).nodes;
}
export async function listPools() {
    return (await find("scaling"))?.pools ?? [];
}
export async function listZones() {
    return [...new Set((await listNodes()).filter((n) => n.role === "lobby").map((n) => n.zone))].sort();
}
/** The roles that this cluster needs: a fleet of streams has none for players. */
export function rolesOf(nodes) {
    const forPlayers = roles.slice(0, 3);
    return nodes.some((n) => forPlayers.some(({ role }) => role === n.role)) ? roles : roles.slice(forPlayers.length);
}
/** Loads a view that needs a PlayerMgr, or says that there is none. */
export async function withPlayerMgr(load) {
    if ((await listNodes()).some((n) => n.role === "playermgr"))
        return load();
    return card("", "", empty("Accounts and tasks need a PlayerMgr and MySQL, and no PlayerMgr is running. A fleet of streams does without."));
}
function poolAlert(pool) {
    const name = `${pool.name} in ${pool.zone}`;
    if (pool.error)
        return banner("bad", `The pool ${name} is not being scaled.`, pool.error);
    const wait = Date.parse(pool.next_try ?? "") - Date.now();
    return pool.failures > 0 && banner("bad", `The ${pool.driver} driver of the pool ${name} is failing.`, `${pool.last_error} (${plural(pool.failures, "failure")} in a row; next try ${wait >= 1000 ? `in ${span(wait)}` : "now"})`);
}
export async function alerts() {
    const [nodes, pools] = await Promise.all([listNodes(), listPools()]);
    return [
        pools.map(poolAlert),
        rolesOf(nodes).map(({ role, name, lack }) => {
            const serving = nodes.filter((n) => n.role === role && n.state === "serving");
            if (serving.length === 0)
                return banner("bad", `No ${name} node is serving.`, lack);
            return serving.every((n) => n.band === "full") && banner("warn", `Every ${name} node is full.`, "Add one, or raise their capacity.");
        }),
    ];
}
