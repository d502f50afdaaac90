// What a view is, and how views link to one another. All that a view shows is named in the URL's fragment.
import { path, withQuery } from "./api.js";
import { h } from "./dom.js";
/** Has the present view loaded again now. */
export function refresh() {
    dispatchEvent(new Event("refresh"));
}
export function actorURL(kind, id) {
    return path `#/actors/${kind}/${id}`;
}
export function actorLink(kind, id) {
    return h("a", { class: "id", href: actorURL(kind, id) }, id);
}
/** id is a player's or an account's. */
export function playerLink(id, name) {
    return h("a", { href: path `#/players/${id.replace(/@.*/, "")}`, class: !name && "id" }, h("bdi", {}, name || id));
}
export function nodeLink(id) {
    return h("a", { class: "id", href: withQuery("#/actors", { node: id }), title: "Its actors" }, id);
}
export function timelineLink(id, label = "Timeline") {
    return h("a", { href: withQuery("#/timeline", { q: id }) }, label);
}
export function searchBox(place, label) {
    const submit = (event) => {
        event.preventDefault();
        const to = place.with({ q: event.target.querySelector("input")?.value.trim(), cursor: "" });
        if (to === location.hash)
            refresh();
        else
            location.hash = to;
    };
    return h("form", { role: "search", submit }, h("input", { type: "search", value: place.query.q ?? "", placeholder: label, "aria-label": label, maxlength: 64 }), h("button", {}, "Search"));
}
/** Shows a filter of the query that is set, as a link that lifts it. */
export function filterChip(place, name) {
    const value = place.query[name];
    return value && h("a", { class: "button", href: place.with({ [name]: "", cursor: "" }), title: "Lift this filter" }, `${name}: ${value} ×`);
}
export function pager(place, next, summary = "") {
    const { cursor } = place.query;
    return Boolean(summary || cursor || next) && h("nav", { class: "pager", "aria-label": "Pages" }, h("small", {}, summary), cursor && h("a", { key: "first", class: "button", href: place.with({ cursor: "" }) }, "First page"), Boolean(next) && h("a", { key: "next", class: "button", href: place.with({ cursor: next }) }, "Next page"));
}
