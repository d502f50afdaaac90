// What a view is, and how views link to one another. All that a view shows is named in the URL's fragment.
import { path, withQuery, type Query } from "./api.js";
import { h, type Child } from "./dom.js";

export interface Place {
  /** The path's segments after the view's name. */
  args: string[];
  query: Record<string, string | undefined>;
  /** A link to this place with some of the query changed. */
  with(change: Query): string;
}

export interface View {
  title: string;
  tools?: Child;
  /** It is loaded once, and not kept up to date. */
  still?: boolean;
  load(): Promise<Child>;
}

/** Has the present view loaded again now. */
export function refresh(): void {
  dispatchEvent(new Event("refresh"));
}

export function actorURL(kind: string, id: string): string {
  return path`#/actors/${kind}/${id}`;
}

export function actorLink(kind: string, id: string): Child {
  return h("a", { class: "id", href: actorURL(kind, id) }, id);
}

/** id is a player's or an account's. */
export function playerLink(id: string, name?: string): Child {
  return h("a", { href: path`#/players/${id.replace(/@.*/, "")}`, class: !name && "id" }, h("bdi", {}, name || id));
}

export function nodeLink(id: string): Child {
  return h("a", { class: "id", href: withQuery("#/actors", { node: id }), title: "Its actors" }, id);
}

export function timelineLink(id: string, label: Child = "Timeline"): Child {
  return h("a", { href: withQuery("#/timeline", { q: id }) }, label);
}

export function searchBox(place: Place, label: string): Child {
  const submit = (event: Event): void => {
    event.preventDefault();
    const to = place.with({ q: (event.target as HTMLFormElement).querySelector("input")?.value.trim(), cursor: "" });
    if (to === location.hash) refresh();
    else location.hash = to;
  };
  return h("form", { role: "search", submit },
    h("input", { type: "search", value: place.query.q ?? "", placeholder: label, "aria-label": label, maxlength: 64 }),
    h("button", {}, "Search"));
}

/** Shows a filter of the query that is set, as a link that lifts it. */
export function filterChip(place: Place, name: string): Child {
  const value = place.query[name];
  return value && h("a", { class: "button", href: place.with({ [name]: "", cursor: "" }), title: "Lift this filter" }, `${name}: ${value} ×`);
}

export function pager(place: Place, next: string | number, summary = ""): Child {
  const { cursor } = place.query;
  return Boolean(summary || cursor || next) && h("nav", { class: "pager", "aria-label": "Pages" },
    h("small", {}, summary),
    cursor && h("a", { key: "first", class: "button", href: place.with({ cursor: "" }) }, "First page"),
    Boolean(next) && h("a", { key: "next", class: "button", href: place.with({ cursor: next }) }, "Next page"));
}
