import { byId, fill, make, setText } from "./dom.js";
import { amounts, signed } from "./format.js";
const decisions = {
    score: "on points",
    damage: "on damage dealt, as the points were level",
    first_hit: "by hitting first, as points and damage were level",
    toss: "by a toss, as nobody was hit",
    forfeit: "by forfeit",
};
const endings = {
    abandoned: "Everyone left.",
    fault: "A fault in the game cut the battle short.",
    shutdown: "The server stopped before the end.",
    lost: "The battle was lost with its server.",
};
function outcome(result, playerId) {
    if (result.winners.length === 0)
        return "draw";
    return result.winners.includes(playerId) ? "won" : "lost";
}
function winner(result) {
    const names = result.standings.filter((s) => result.winners.includes(s.playerId)).map((s) => s.name);
    return names.length > 1 ? `${names[0] ?? ""}'s team` : (names[0] ?? "Nobody");
}
export function showResult(result, playerId, decidedBy, people) {
    const how = outcome(result, playerId);
    setText("result-title", { won: "Victory", lost: "Defeat", draw: "Draw" }[how]);
    byId("result-title").className = how;
    setText("result-winner", winner(result));
    const cause = result.reason && ` (${result.reason})`;
    setText("result-reason", `${`wins ${decisions[decidedBy] ?? ""}`.trim()}. ${endings[result.ending] ?? ""}${cause}`);
    const team = result.standings.find((s) => s.playerId === playerId)?.team;
    byId("standings").replaceChildren(...result.standings.map((s) => {
        const name = make("td", s.team === team ? "friend" : "enemy", people.name(s));
        if (s.playerId === playerId)
            name.append(make("span", "small", " (you)"));
        return make("tr", "", make("td", "", String(s.rank)), name, make("td", "", String(s.score)));
    }));
}
export function showReward(reward) {
    const rating = reward?.rating ? `${signed(Math.round(reward.rating))} rating` : "";
    setText("reward", [amounts(reward?.wallet ?? {}), rating].filter(Boolean).join(", "));
}
export function showProfile(profile) {
    setText("player-name", profile.name);
    setText("played", profile.played);
    setText("won", profile.won);
    fill("ratings", Object.entries(profile.ratings).map(([mode, { mean, deviation }]) => make("div", "", make("dt", "", `${mode} rating`), make("dd", "", mean.toFixed(0), make("span", "small", ` ±${deviation.toFixed(0)}`)))));
    byId("recent").replaceChildren(...profile.results.map((result) => {
        const how = outcome(result, profile.playerId);
        const team = result.standings.find((s) => s.playerId === profile.playerId)?.team;
        const points = (ours) => result.standings.reduce((sum, s) => sum + ((s.team === team) === ours ? s.score : 0), 0);
        const item = make("li", "", make("span", `tag ${how}`, how.toUpperCase()), make("span", "small grow", `${result.mode} · `, make("bdi", "winner", winner(result)), " won"), make("b", "", `${points(true)} : ${points(false)}`));
        item.dataset.battleId = result.battleId;
        item.title = new Date(result.endedUnixMs).toLocaleString();
        return item;
    }));
}
