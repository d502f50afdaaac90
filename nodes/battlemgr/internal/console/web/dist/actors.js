import { find, get, path } from "./api.js";
import { h } from "./dom.js";
import { count, span } from "./format.js";
import { banner, card, dim, empty, facts, fullness, gauge, mono, silence, table, tag } from "./parts.js";
import { actorLink, actorURL, filterChip, nodeLink, searchBox, timelineLink } from "./view.js";
const columns = [
    ["Actor", (a) => actorLink(a.kind, a.id)],
    ["Kind", (a) => a.kind],
    ["Node", (a) => nodeLink(a.node)],
    ["Mailbox", (a) => count(a.waiting), "right"],
    ["Handled", (a) => count(Number(a.handled)), "right"],
    ["Handling now", (a) => mono(a.handling), "wrap"],
];
export function actorsView(place) {
    const [kind, id] = place.args;
    if (kind && id)
        return actorView(kind, id);
    const { q, node, kind: only } = place.query;
    return {
        title: "Actors",
        tools: [filterChip(place, "node"), filterChip(place, "kind"), searchBox(place, "Part of an id")],
        async load() {
            const list = await get("actors", { q, node, kind: only });
            const part = list.total > list.actors.length ? `${list.actors.length} of ${count(list.total)}, ` : "";
            return [
                silence(list.silent),
                h("div", { class: "stats kinds" }, list.kinds.filter((k) => k.active > 0).map((k) => h("div", { key: k.kind, class: "card stat" }, h("h2", {}, h("a", { href: place.with({ kind: k.kind }) }, k.kind)), h("b", {}, count(k.active)), k.waiting > 0 && dim(`${count(k.waiting)} in mail`)))),
                card("Active actors", dim(`${part}fullest mailboxes first`), table(columns, list.actors, (a) => `${a.kind}/${a.id} ${a.node}`, "No active actor matches.")),
            ];
        },
    };
}
function actorView(kind, id) {
    let last;
    return {
        title: `${kind} ${id}`,
        tools: (kind === "muster.battle" || kind === "muster.player") && timelineLink(id),
        async load() {
            const report = await find(path `actors/${kind}/${id}`);
            last = report ?? last;
            if (!last)
                return card("", "", empty("This actor is not active. It has ended, sleeps until its next message, or never was."));
            return [!report && banner("calm", "This actor is no longer active.", "This is the last that was seen of it."), describe(last)];
        },
    };
}
function describe(r) {
    const { node, waiting, handling, handled } = r.actor;
    const [otherKind = "", ...otherID] = r.waiting_on.split("/");
    return [
        r.busy && banner("bad", "This actor is stuck or very busy.", "It did not finish its turn within a second, so its state and its timers cannot be read."),
        h("div", { class: "columns" }, h("div", { class: "stack" }, card("Actor", tag(r.phase), h("div", { class: "body" }, facts({
            Node: nodeLink(node), Epoch: mono(r.epoch), "Saved in MySQL": r.durable ? "yes" : "no", Handled: count(Number(handled)),
            "Handling now": handling ? mono(handling) : dim("nothing"),
            "Waits for": r.waiting_on && h("a", { class: "id", href: actorURL(otherKind, otherID.join("/")) }, r.waiting_on),
        }))), card("Mailbox", gauge(waiting, r.capacity, fullness(waiting, r.capacity), count(waiting), dim(` / ${count(r.capacity)}`)), table([["Message", (l) => mono(l.message)], ["Sent as", (l) => (l.ask ? "Ask" : "Tell")], ["Bytes", (l) => count(l.bytes), "right"]], r.mailbox, (_, i) => String(i), r.busy ? "Nothing has come since this turn began." : "No message is waiting.")), !r.busy && card("Timers and watches", "", table([["Name", (t) => mono(t.name), "wrap"], ["Message", (t) => mono(t.message)], ["Due in", (t) => (t.due_in_ms === undefined ? dim("watch") : span(t.due_in_ms)), "right"]], r.timers, (t) => t.name, "It has none."))), r.state && card("State", "", Object.keys(r.state).length > 0 ? h("div", { class: "body" }, h("div", { class: "tree" }, branches(r.state, 0))) : empty("No field is set."))),
    ];
}
function branches(parent, depth) {
    return Object.entries(parent).map(([name, value]) => {
        if (typeof value !== "object" || value === null) {
            return h("div", { key: name }, h("bdi", { class: "dim" }, name), " ", h("bdi", { class: typeof value === "string" ? "text" : "number" }, JSON.stringify(value)));
        }
        const size = Object.keys(value).length;
        return h("details", { key: name, open: depth < 2 && size <= 12 }, h("summary", {}, h("bdi", {}, name), dim(Array.isArray(value) ? ` [${size}]` : ` {${size}}`)), h("div", {}, branches(value, depth + 1)));
    });
}
