import { get } from "./api.js";
import { h } from "./dom.js";
import { clock, count, plural } from "./format.js";
import { card, dim, gauge, mono, silence, table, tag } from "./parts.js";
import { actorLink, filterChip, pager, playerLink, searchBox } from "./view.js";
const shownPlayers = 6;
/** Of a streamed or a busy battle, the time and the scores are not known. */
const simulated = (b) => b.state !== "streaming" && b.state !== "busy";
function roster(b) {
    if (b.roster === 0)
        return b.state === "streaming" && dim("visitors");
    return h("span", { class: "roster" }, b.players.slice(0, shownPlayers).map((p) => {
        const away = simulated(b) && !p.present;
        return h("span", { class: away && "away", title: away && "Not connected" }, playerLink(p.player_id, p.name), simulated(b) && !b.server_addr && dim(` ${p.score}`));
    }), b.roster > shownPlayers && dim(`and ${b.roster - shownPlayers} more`));
}
export function battlesView(place) {
    const { q, node, cursor } = place.query;
    const columns = [
        ["Battle", (b) => actorLink("muster.battle", b.id)],
        ["Mode", (b) => [b.mode, b.server_addr && dim(` at ${b.server_addr}`)]],
        ["State", (b) => tag(b.state)],
        ["Time", (b) => simulated(b) && (b.time_limit_ms > 0 ? gauge(b.elapsed_ms, b.time_limit_ms, "accent", clock(b.elapsed_ms)) : clock(b.elapsed_ms))],
        ["Present", (b) => simulated(b) && [b.present, dim(` / ${b.roster}`, b.spectators > 0 && `, ${b.spectators} watching`)]],
        ["Players and scores", roster, "wrap"],
        ["Late ticks", (b) => simulated(b) && !b.server_addr && count(b.overruns), "right"],
        ["Worker", (b) => h("a", { href: place.with({ node: b.node, cursor: "" }), title: "Only its battles" }, mono(b.node))],
    ];
    return {
        title: "Battles",
        tools: [filterChip(place, "node"), searchBox(place, "Battle, mode or player")],
        async load() {
            const list = await get("battles", { q, node, cursor });
            return [
                silence(list.silent),
                card(list.total > 0 ? plural(list.total, "battle") : "", "", table(columns, list.battles, (b) => b.id + b.node, q || node || cursor ? "No battle matches." : "No battle is running.")),
                pager(place, list.next),
            ];
        },
    };
}
