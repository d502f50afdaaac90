import type { Session } from "/sdk/index.js";
import { byId, make } from "./dom.js";

/** Shows the three doors, and which node answered at those that were reached. */
export function showHops(session?: Session, battle?: { id: string; nodeId: string; address: string }): void {
  const [login, lobby] = session?.hops ?? [];
  const doors = [
    { name: "Login", visit: login, detail: session ? `PlayerId ${session.playerId}` : "signs you in" },
    { name: "Lobby", visit: lobby, detail: session ? `SessionId ${session.sessionId}` : "finds you a match" },
    { name: "Battle", visit: battle, detail: battle ? `BattleId ${battle.id}` : "runs the game" },
  ];
  byId("hops").replaceChildren(
    ...doors.map(({ name, visit, detail }) => {
      const item = make("li", visit ? "taken" : "", make("b", "", name));
      item.id = `hop-${name.toLowerCase()}`;
      if (visit) item.append(make("span", "node", visit.nodeId), " ", make("span", "address", visit.address));
      item.append(make("span", "id", detail));
      return item;
    }),
  );
}
