import { find, get, path } from "./api.js";
import { h } from "./dom.js";
import { count, span } from "./format.js";
import { banner, card, dim, gauge, mono, stat, table, tag } from "./parts.js";
import { nodeLink, pager, playerLink } from "./view.js";
const pageSize = 50;
const wait = (ms) => (ms > 0 ? span(ms) : "–");
export function queuesView(place) {
    const [mode, zone] = place.args;
    return mode && zone ? queueView(place, mode, zone) : { title: "Queues", load: listQueues };
}
async function listQueues() {
    const { queues } = await get("queues");
    const answered = queues.filter((q) => !q.error);
    const longest = Math.max(0, ...answered.map((q) => q.longest_wait_ms));
    const sum = (key) => count(answered.reduce((total, q) => total + q[key], 0));
    const columns = [
        ["Mode", (q) => h("a", { href: path `#/queues/${q.mode}/${q.zone}` }, q.mode)],
        ["Zone", (q) => q.zone],
        ["Tickets", (q) => count(q.waiting), "right"],
        ["Players", (q) => count(q.players), "right"],
        ["Longest wait", (q) => gauge(q.longest_wait_ms, Math.max(60_000, longest), "accent", wait(q.longest_wait_ms))],
        ["Expected wait", (q) => wait(q.estimate_ms), "right"],
        ["Matches starting", (q) => count(q.matches), "right"],
        ["Battles with room", (q) => count(q.vacancies), "right"],
        ["BattleMgr", (q) => nodeLink(q.node)],
    ];
    return [
        queues.map((q) => q.error && banner("warn", `The queue of ${q.mode} in ${q.zone} does not answer.`, q.error)),
        answered.length > 0 && h("div", { class: "stats" }, stat("Tickets", sum("waiting")), stat("Players", sum("players")), stat("Longest wait", wait(longest)), stat("Matches starting", sum("matches"))),
        card("", "", table(columns, answered, (q) => `${q.mode}@${q.zone}`, "There are no match queues. Viewers who wait are under Streams.")),
    ];
}
function queueView(place, mode, zone) {
    const offset = Number(place.query.cursor) || 0;
    const asked = place.query.why;
    return {
        title: `Queue of ${mode} in ${zone}`,
        async load() {
            const [q, explained] = await Promise.all([
                get(path `queues/${mode}`, { zone, offset, limit: pageSize }),
                asked ? find(path `queues/${mode}/tickets/${asked}`, { zone }) : undefined,
            ]);
            const columns = [
                ["Ticket", (t) => mono(t.id)],
                ["State", (t) => tag(t.state)],
                ["Waited", (t) => gauge(t.waited_ms, Math.max(60_000, q.longest_wait_ms), "accent", span(t.waited_ms))],
                ["Rating", (t) => Math.round(t.rating), "right"],
                ["Players", (t) => h("span", { class: "roster" }, t.players.map((id) => playerLink(id))), "wrap"],
                ["", (t) => h("a", { href: place.with({ why: t.id }) }, "Why does it wait?"), "right"],
            ];
            return [
                h("div", { class: "stats" }, stat("Tickets", count(q.waiting)), stat("Players", count(q.players)), stat("Longest wait", wait(q.longest_wait_ms)), stat("Expected wait", wait(q.estimate_ms))),
                asked && banner("calm", `Ticket ${asked}:`, explained ? explained.why?.reason || `it is in the state ${explained.state}.` : "it has left the queue."),
                card("Tickets", dim("longest waiting first"), table(columns, q.tickets, (t) => t.id, "Nobody is waiting.")),
                pager(place, q.tickets.length === pageSize ? offset + pageSize : ""),
            ];
        },
    };
}
