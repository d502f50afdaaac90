// The pieces that views are made of.
import { h, svg, type Child } from "./dom.js";

export type Tone = "good" | "fair" | "warn" | "bad" | "calm" | "accent" | "plain";

// The bands, and the states of nodes, battles, instances, tickets, actors and tasks.
const tones = new Map(Object.entries({
  good: "low serving running active streaming done online",
  fair: "middle starting joining opening scheduled roll_call ready_check",
  warn: "high draining drained ending closing silent",
  bad: "full unhealthy failed failing busy paused banned",
  calm: "idle standby waiting",
  accent: "connecting",
}).flatMap(([tone, states]) => states.split(" ").map((state) => [state, tone as Tone])));

export function toneOf(state: string): Tone {
  return tones.get(state) ?? "plain";
}

export function tag(state: string): Child {
  return h("span", { class: `tag ${toneOf(state)}` }, state.replaceAll("_", " "));
}

export function dim(...text: Child[]): Child {
  return h("span", { class: "dim" }, text);
}

export function mono(text: string): Child {
  return h("span", { class: "id" }, text);
}

export function empty(...text: Child[]): Child {
  return h("p", { class: "empty" }, text);
}

export function banner(tone: Tone, lead: string, ...text: Child[]): Child {
  return h("p", { key: lead, class: `banner ${tone}` }, h("strong", {}, lead), " ", text);
}

export interface Silent {
  node: string;
  error: string;
}

export function silence(nodes: Silent[]): Child {
  const named = nodes.slice(0, 5).map((s) => `${s.node} (${s.error})`).join(", ");
  return nodes.length > 0 && banner("warn", "This list is incomplete.", `No answer from ${named}`, nodes.length > 5 && ` and ${nodes.length - 5} more`, ".");
}

/** A card without a title has no header. */
export function card(title: string, aside: Child, ...content: Child[]): Child {
  return h("section", { key: title, class: "card", "aria-label": title || undefined }, title && h("header", {}, h("h2", {}, title), aside), content);
}

export function stat(label: string, value: string, unit: Child = "", tone?: Tone): Child {
  return h("div", { key: label, class: `card stat ${tone ?? ""}` }, h("h2", {}, label), h("b", {}, value), dim(unit));
}

export function facts(rows: Record<string, Child>): Child {
  return h("dl", { class: "facts" }, Object.entries(rows).map(([name, value]) => Boolean(value) && [h("dt", {}, name), h("dd", {}, value)]));
}

/** A heading, what a row shows under it, and a class for both. Buttons have no heading. */
export type Column<T> = [string, (row: T) => Child, ("right" | "wrap")?];

export function rowsOf<T>(columns: Column<T>[], rows: T[], key: (row: T, i: number) => string): Child {
  return rows.map((row, i) => h("tr", { key: key(row, i) }, columns.map(([, cell, style]) => h("td", { class: style }, cell(row)))));
}

export function tableOf<T>(columns: Column<T>[], bodies: Child): Child {
  const headings = columns.map(([name, , style]) => h("th", { scope: "col", class: style }, name || h("span", { class: "unseen" }, "Actions")));
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, headings)), bodies));
}

export function table<T>(columns: Column<T>[], rows: T[], key: (row: T, i: number) => string, ifNone: string): Child {
  return rows.length === 0 ? empty(ifNone) : tableOf(columns, h("tbody", {}, rowsOf(columns, rows, key)));
}

/** A bar, with its figures in words beside it. */
export function gauge(value: number, limit: number, tone: Tone, ...text: Child[]): Child {
  const percent = limit > 0 && value > 0 ? Math.min(100, Math.max(2, (100 * value) / limit)) : 0;
  const bar = svg("svg", { class: `meter ${tone}`, "aria-hidden": "true" }, svg("rect", { width: `${percent.toFixed(1)}%`, height: "100%" }));
  return h("span", { class: "gauge" }, bar, h("span", {}, text));
}

/** The tone of the band that this share falls in. */
export function fullness(value: number, limit: number): Tone {
  return value >= limit ? "bad" : value >= 0.8 * limit ? "warn" : value >= 0.5 * limit ? "fair" : "good";
}

/** Draws series to the right of room for `slots` samples, scaled to its peak. limits shows once the load is within sight of it. */
export function chart(series: number[], slots: number, tone: Tone, limits: number[] = []): Child {
  const peak = Math.max(1, ...series);
  const limit = Math.max(0, ...limits);
  const near = limit > 0 && limit <= 4 * peak;
  const top = near ? Math.max(peak, limit) : 1.1 * peak;
  const x = (i: number): string => (100 - (100 * (series.length - 1 - i)) / Math.max(1, slots - 1)).toFixed(2);
  const line = (values: number[]): string => "M" + values.map((v, i) => `${x(i)} ${(100 - (100 * v) / top).toFixed(1)}`).join("L");
  return svg("svg", { class: `chart ${tone}`, viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": `Load, at most ${Math.max(0, ...series)}` },
    series.length > 0 && [
      svg("path", { class: "area", d: `${line(series)}V100H${x(0)}Z` }),
      svg("path", { class: "line", d: line(series) }),
      near && svg("path", { class: "limit", d: line(limits) }),
    ]);
}
