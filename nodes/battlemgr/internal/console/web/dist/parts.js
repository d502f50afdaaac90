// The pieces that views are made of.
import { h, svg } from "./dom.js";
// The bands, and the states of nodes, battles, instances, tickets, actors and tasks.
const tones = new Map(Object.entries({
    good: "low serving running active streaming done online",
    fair: "middle starting joining opening scheduled roll_call ready_check",
    warn: "high draining drained ending closing silent",
    bad: "full unhealthy failed failing busy paused banned",
    calm: "idle standby waiting",
    accent: "connecting",
}).flatMap(([tone, states]) => states.split(" ").map((state) => [state, tone])));
export function toneOf(state) {
    return tones.get(state) ?? "plain";
}
export function tag(state) {
    return h("span", { class: `tag ${toneOf(state)}` }, state.replaceAll("_", " "));
}
export function dim(...text) {
    return h("span", { class: "dim" }, text);
}
export function mono(text) {
    return h("span", { class: "id" }, text);
}
export function empty(...text) {
    return h("p", { class: "empty" }, text);
}
export function banner(tone, lead, ...text) {
    return h("p", { key: lead, class: `banner ${tone}` }, h("strong", {}, lead), " ", text);
}
export function silence(nodes) {
    const named = nodes.slice(0, 5).map((s) => `${s.node} (${s.error})`).join(", ");
    return nodes.length > 0 && banner("warn", "This list is incomplete.", `No answer from ${named}`, nodes.length > 5 && ` and ${nodes.length - 5} more`, ".");
}
/** A card without a title has no header. */
export function card(title, aside, ...content) {
    return h("section", { key: title, class: "card", "aria-label": title || undefined }, title && h("header", {}, h("h2", {}, title), aside), content);
}
export function stat(label, value, unit = "", tone) {
    return h("div", { key: label, class: `card stat ${tone ?? ""}` }, h("h2", {}, label), h("b", {}, value), dim(unit));
}
export function facts(rows) {
    return h("dl", { class: "facts" }, Object.entries(rows).map(([name, value]) => Boolean(value) && [h("dt", {}, name), h("dd", {}, value)]));
}
export function rowsOf(columns, rows, key) {
    return rows.map((row, i) => h("tr", { key: key(row, i) }, columns.map(([, cell, style]) => h("td", { class: style }, cell(row)))));
}
export function tableOf(columns, bodies) {
    const headings = columns.map(([name, , style]) => h("th", { scope: "col", class: style }, name || h("span", { class: "unseen" }, "Actions")));
    return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, headings)), bodies));
}
export function table(columns, rows, key, ifNone) {
    return rows.length === 0 ? empty(ifNone) : tableOf(columns, h("tbody", {}, rowsOf(columns, rows, key)));
}
/** A bar, with its figures in words beside it. */
export function gauge(value, limit, tone, ...text) {
    const percent = limit > 0 && value > 0 ? Math.min(100, Math.max(2, (100 * value) / limit)) : 0;
    const bar = svg("svg", { class: `meter ${tone}`, "aria-hidden": "true" }, svg("rect", { width: `${percent.toFixed(1)}%`, height: "100%" }));
    return h("span", { class: "gauge" }, bar, h("span", {}, text));
}
/** The tone of the band that this share falls in. */
export function fullness(value, limit) {
    return value >= limit ? "bad" : value >= 0.8 * limit ? "warn" : value >= 0.5 * limit ? "fair" : "good";
}
/** Draws series to the right of room for `slots` samples, scaled to its peak. limits shows once the load is within sight of it. */
export function chart(series, slots, tone, limits = []) {
    const peak = Math.max(1, ...series);
    const limit = Math.max(0, ...limits);
    const near = limit > 0 && limit <= 4 * peak;
    const top = near ? Math.max(peak, limit) : 1.1 * peak;
    const x = (i) => (100 - (100 * (series.length - 1 - i)) / Math.max(1, slots - 1)).toFixed(2);
    const line = (values) => "M" + values.map((v, i) => `${x(i)} ${(100 - (100 * v) / top).toFixed(1)}`).join("L");
    return svg("svg", { class: `chart ${tone}`, viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": `Load, at most ${Math.max(0, ...series)}` }, series.length > 0 && [
        svg("path", { class: "area", d: `${line(series)}V100H${x(0)}Z` }),
        svg("path", { class: "line", d: line(series) }),
        near && svg("path", { class: "limit", d: line(limits) }),
    ]);
}
