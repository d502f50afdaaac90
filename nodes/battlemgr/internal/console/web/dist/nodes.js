import { call, get, path } from "./api.js";
import { listNodes, listPools, roles, rolesOf } from "./cluster.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { count, plural, span } from "./format.js";
import { banner, card, chart, dim, empty, gauge, mono, rowsOf, table, tableOf, tag, toneOf } from "./parts.js";
import { nodeLink, pager, searchBox } from "./view.js";
const pageSize = 100;
export function nodesView(place) {
    return {
        title: "Nodes",
        tools: searchBox(place, "Id, zone, state, band or address"),
        async load() {
            const [nodes, history, pools] = await Promise.all([listNodes(), get("history"), listPools()]);
            const wanted = (place.query.q ?? "").toLowerCase();
            const found = nodes.filter((n) => [n.id, n.zone, n.state, n.band, n.public_addr, n.ops_addr].some((text) => text.toLowerCase().includes(wanted)));
            const from = Number(place.query.cursor) || 0;
            return [
                h("div", { class: "stats" }, rolesOf(nodes).map((role) => roleCard(role, nodes, history))),
                pools.length > 0 && card("Scaling", "", table(poolColumns, pools, (p) => `${p.name}@${p.zone}`, "")),
                card("", "", nodeTable(found.slice(from, from + pageSize), nodes, history)),
                pager(place, from + pageSize < found.length ? from + pageSize : ""),
            ];
        },
    };
}
function roleCard({ role, name, unit }, all, history) {
    const nodes = all.filter((n) => n.role === role);
    const { ability = [], capacity = [] } = history.roles[role] ?? {};
    const load = nodes.reduce((sum, n) => sum + n.ability, 0);
    // The present load ends the line, so that it agrees with the figure above it.
    const series = [...ability, load];
    return h("div", { key: role, class: "card stat" }, h("h2", {}, name, h("small", {}, plural(nodes.length, "node"))), h("b", {}, count(load)), dim(unit), chart(series, series.length, "accent", [...capacity, ...capacity.slice(-1)]), h("small", { class: "axis" }, h("span", {}, `last ${span(ability.length * history.every_ms).replace(/(min) .* s$/, "$1")}`), h("span", {}, `peak ${count(Math.max(...series))}`)));
}
const figure = (name, key) => [name, (p) => !p.error && p[key], "right"];
const poolColumns = [
    ["Pool", (p) => [p.name, " ", dim(p.zone)]],
    ["Driver", (p) => [p.driver, " ", Boolean(p.failures || p.error) && tag("failing")]],
    ["Present", (p) => !p.error && gauge(p.present, p.max, "accent", p.present, dim(` (${p.min} to ${p.max})`))],
    figure("Wanted", "wanted"), figure("Starting", "starting"), figure("Standby", "standby"), figure("Draining", "draining"),
    ["Note", (p) => (p.error || p.failures > 0 ? h("span", { class: "problem" }, p.error ?? p.last_error) : dim(p.note)), "wrap"],
];
function nodeTable(shown, all, history) {
    if (shown.length === 0)
        return empty("No node matches.");
    const slots = 1 + Math.max(1, ...Object.values(history.nodes).map((series) => series.length));
    const columns = [
        ["Node", (n) => nodeLink(n.id)],
        ["State", (n) => [tag(n.state || "unknown"), n.state === "draining" && n.ability === 0 && tag("empty")]],
        ["Band", (n) => tag(n.band)],
        ["Load", (n) => gauge(n.ability, n.capacity, toneOf(n.band), count(n.ability), n.capacity > 0 && dim(` / ${count(n.capacity)}`))],
        ["History", (n) => chart([...(history.nodes[n.id] ?? []), n.ability], slots, toneOf(n.band))],
        ["Zone", (n) => n.zone],
        ["Public address", (n) => mono(n.public_addr)],
        ["", (n) => n.state === "serving" && h("button", { "aria-label": `Drain ${n.id}`, click: () => drain(n, all) }, "Drain"), "right"],
    ];
    return tableOf(columns, [...new Set(shown.map((n) => n.role))].map((role) => h("tbody", { key: role }, h("tr", {}, h("th", { scope: "rowgroup", colspan: columns.length }, roles.find((r) => r.role === role)?.name ?? "Of an unknown version")), rowsOf(columns, shown.filter((n) => n.role === role), (n) => n.id))));
}
function drain(node, all) {
    const role = roles.find((r) => r.role === node.role);
    const last = !all.some((n) => n.id !== node.id && n.role === node.role && n.zone === node.zone && n.state === "serving");
    ask({
        title: `Drain ${node.id}`, verb: "Drain", grave: true,
        content: [
            h("p", {}, "It gets no new work, and what it has moves to other nodes or runs to its end. It serves again only after a restart."),
            last && banner("bad", `This is the last ${role?.name ?? "such"} node that serves in ${node.zone}.`, role?.lack),
        ],
        async act() {
            const progress = await call("POST", path `nodes/${node.id}/drain`);
            return `${node.id} is ${progress.empty ? "empty" : "draining"}.`;
        },
    });
}
