// Players who remember their events, so that a test may ask for one after it has come.
import assert from "node:assert/strict";
import { guest, login, newDeviceId } from "../../../../client/ts/dist/index.js";
import { eventually } from "./operator.mjs";

export const address = process.env.TEST_LOGIN;

const events = "profile rewarded mail announcement friend invitation line party partyLeft room roomLeft queued readyCheck queueFailed event moved signedIn close";

/** Returns a Session with `credential`, `member`, `heard` (events by name) and `hear` added. */
export async function signIn(t, name, credential = guest(newDeviceId(), name), options = {}) {
  const session = await login(address, credential, options);
  t.after(() => session.close());
  const heard = Object.fromEntries(events.split(" ").map((event) => [event, []]));
  for (const [event, list] of Object.entries(heard)) session.on(event, (value) => list.push(value));
  /** Takes the first such event, and drops those of its name that came before it. */
  const hear = (event, wanted = () => true) =>
    eventually(() => {
      const at = heard[event].findIndex(wanted);
      assert.ok(at >= 0, `${name} has not heard that ${event}, only ${JSON.stringify(heard[event])}`);
      return heard[event].splice(0, at + 1).at(-1);
    });
  return Object.assign(session, { credential, member: { playerId: session.playerId, name }, heard, hear });
}

/** Returns two players on different Lobbies. Those who land beside the first stay, so that the other Lobby gets lighter. */
export async function twoPlayers(t, names = ["Ada", "Bo"]) {
  const one = await signIn(t, names[0]);
  for (let tries = 0; tries < 40; tries++) {
    const other = await signIn(t, names[1]);
    if (other.hops[1].nodeId !== one.hops[1].nodeId) return [one, other];
  }
  assert.fail(`every player lands on ${one.hops[1].nodeId}`);
}

/** Joins the battle to which the player is sent, and waits until its clock runs. */
export async function enter(t, player, assigned) {
  const battle = await player.join(assigned ?? (await player.assignment()));
  t.after(() => battle.close());
  await eventually(() => assert.ok(battle.tick > 1));
  return battle;
}

/** The loser forfeits the battle to which both are sent. Returns its result. */
export async function forfeit(t, winner, loser) {
  const [won, lost] = await Promise.all([enter(t, winner), enter(t, loser)]);
  lost.close();
  const result = await won.result;
  assert.deepEqual(result.winners, [winner.playerId]);
  return result;
}

export async function duelInRoom(t, winner, loser) {
  await loser.joinRoom((await winner.openRoom("duel")).roomId);
  await loser.setReady();
  await winner.startRoom();
  return forfeit(t, winner, loser);
}
