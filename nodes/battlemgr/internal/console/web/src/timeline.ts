import { get, messageOf, path, Refusal } from "./api.js";
import { h, type Child } from "./dom.js";
import { count, moment, span } from "./format.js";
import { card, dim, empty, mono, table, type Column } from "./parts.js";
import { pager, searchBox, timelineLink, type Place, type View } from "./view.js";

const pageSize = 200;

interface Step {
  time: string;
  node: string;
  seq: number;
  step?: string;
  level?: string;
  message: string;
  player?: string;
  session?: string;
  battle?: string;
  details?: Record<string, string>;
}

export function timelineView(place: Place): View {
  const { q: id } = place.query;
  const load = async (): Promise<Child> => {
    if (!id) return card("", "", empty("Enter the id of a player (ACCOUNT@ZONE), a session or a battle, to see what happened to it on every node."));
    try {
      return describe(place, id, await get(path`timelines/${id}`));
    } catch (error) {
      if (error instanceof Refusal && error.status === 404) return card("", "", empty(messageOf(error)));
      throw error;
    }
  };
  return { title: "Timeline", tools: searchBox(place, "Id of a player, session or battle"), load };
}

function describe(place: Place, id: string, { kind, events }: { kind: string; events: Step[] }): Child {
  const from = Number(place.query.cursor) || 0;
  const gaps = new Map(events.map((e, i) => [e, Date.parse(e.time) - Date.parse((events[i - 1] ?? e).time)]));
  const columns: Column<Step>[] = [
    ["Time", (e) => moment(e.time)],
    ["After", (e) => dim(span(gaps.get(e) ?? 0)), "right"],
    ["Node", (e) => mono(e.node)],
    ["Step", (e) => h("span", { class: e.step ? "tag accent" : "tag bad" }, e.step ?? e.level)],
    ["What happened", (e) => h("span", { class: "roster" }, h("bdi", {}, e.message),
      Object.entries(e.details ?? {}).map(([name, value]) => h("span", {}, dim(name, " "), h("bdi", {}, value))),
      Object.entries({ player: e.player, battle: e.battle }).map(([name, other]) => other && other !== id && h("span", {}, dim(name, " "), timelineLink(other, mono(other))))), "wrap"],
  ];
  const newest = [...events].reverse().slice(from, from + pageSize);
  return [
    card(`The ${kind} ${id}`, dim(`${count(events.length)} events, newest first`), table(columns, newest, (e) => `${e.node} ${e.seq}`, "There are no more.")),
    pager(place, from + pageSize < events.length ? from + pageSize : ""),
  ];
}
