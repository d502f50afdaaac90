import { get, messageOf, path, Refusal } from "./api.js";
import { h } from "./dom.js";
import { count, moment, span } from "./format.js";
import { card, dim, empty, mono, table } from "./parts.js";
import { pager, searchBox, timelineLink } from "./view.js";
const pageSize = 200;
export function timelineView(place) {
    const { q: id } = place.query;
    const load = async () => {
        if (!id)
            return card("", "", empty("Enter the id of a player (ACCOUNT@ZONE), a session or a battle, to see what happened to it on every node."));
        try {
            return describe(place, id, await get(path `timelines/${id}`));
        }
        catch (error) {
            if (error instanceof Refusal && error.status === 404)
                return card("", "", empty(messageOf(error)));
            throw error;
        }
    };
    return { title: "Timeline", tools: searchBox(place, "Id of a player, session or battle"), load };
}
function describe(place, id, { kind, events }) {
    const from = Number(place.query.cursor) || 0;
    const gaps = new Map(events.map((e, i) => [e, Date.parse(e.time) - Date.parse((events[i - 1] ?? e).time)]));
    const columns = [
        ["Time", (e) => moment(e.time)],
        ["After", (e) => dim(span(gaps.get(e) ?? 0)), "right"],
        ["Node", (e) => mono(e.node)],
        ["Step", (e) => h("span", { class: e.step ? "tag accent" : "tag bad" }, e.step ?? e.level)],
        ["What happened", (e) => h("span", { class: "roster" }, h("bdi", {}, e.message), Object.entries(e.details ?? {}).map(([name, value]) => h("span", {}, dim(name, " "), h("bdi", {}, value))), Object.entries({ player: e.player, battle: e.battle }).map(([name, other]) => other && other !== id && h("span", {}, dim(name, " "), timelineLink(other, mono(other))))), "wrap"],
    ];
    const newest = [...events].reverse().slice(from, from + pageSize);
    return [
        card(`The ${kind} ${id}`, dim(`${count(events.length)} events, newest first`), table(columns, newest, (e) => `${e.node} ${e.seq}`, "There are no more.")),
        pager(place, from + pageSize < events.length ? from + pageSize : ""),
    ];
}
