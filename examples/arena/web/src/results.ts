/** A battle's result, and the profile that keeps it. */
import type { Ending, Profile, Result } from "/sdk/index.js";
import { byId, make, setText } from "./dom.js";

const decisions: Record<string, string> = {
  score: "on points",
  damage: "on damage dealt, as the points were level",
  first_hit: "by hitting first, as points and damage were level",
  toss: "by a toss, as nobody was hit",
  forfeit: "by forfeit",
};

const endings: Partial<Record<Ending, string>> = {
  abandoned: "Everyone left.",
  fault: "A fault in the game cut the battle short.",
  shutdown: "The server stopped before the end.",
};

function outcome(result: Result, playerId: string): "won" | "lost" | "draw" {
  if (result.winners.length === 0) return "draw";
  return result.winners.includes(playerId) ? "won" : "lost";
}

function winner(result: Result): string {
  const names = result.standings.filter((s) => result.winners.includes(s.playerId)).map((s) => s.name);
  return names.length > 1 ? `${names[0] ?? ""}'s team` : (names[0] ?? "Nobody");
}

export function showResult(result: Result, playerId: string, decidedBy: string): void {
  const how = outcome(result, playerId);
  setText("result-title", { won: "Victory", lost: "Defeat", draw: "Draw" }[how]);
  byId("result-title").className = how;
  setText("result-winner", winner(result));
  setText("result-reason", `${`wins ${decisions[decidedBy] ?? ""}`.trim()}. ${endings[result.ending] ?? ""}`);
  const team = result.standings.find((s) => s.playerId === playerId)?.team;
  byId("standings").replaceChildren(
    ...result.standings.map((s) => {
      const name = make("td", s.team === team ? "friend" : "enemy", make("bdi", "", s.name));
      if (s.playerId === playerId) name.append(make("span", "small", " (you)"));
      return make("tr", "", make("td", "", String(s.rank)), name, make("td", "", String(s.score)));
    }),
  );
}

export function showProfile(profile: Profile): void {
  setText("player-name", profile.name);
  setText("played", profile.played);
  setText("won", profile.won);
  byId("recent").replaceChildren(
    ...profile.results.map((result) => {
      const how = outcome(result, profile.playerId);
      const team = result.standings.find((s) => s.playerId === profile.playerId)?.team;
      const points = (ours: boolean) => result.standings.reduce((sum, s) => sum + ((s.team === team) === ours ? s.score : 0), 0);
      const item = make(
        "li",
        "",
        make("span", `tag ${how}`, how.toUpperCase()),
        make("span", "small grow", `${result.mode} · `, make("bdi", "winner", winner(result)), " won"),
        make("b", "", `${points(true)} : ${points(false)}`),
      );
      item.dataset.battleId = result.battleId;
      item.title = new Date(result.endedUnixMs).toLocaleString();
      return item;
    }),
  );
}
