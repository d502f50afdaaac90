// Runs in an empty project that has installed the packed SDK. The argument is Login's URL.
import assert from "node:assert/strict";
import process from "node:process";
import { guest, login, messageType, newDeviceId } from "@muster/client";

const Fighter = messageType("arena.v1.Fighter", { x: 0, y: 0 });
const Steer = messageType("arena.v1.Steer", { x: 0, y: 0 });

async function play(name) {
  const session = await login(process.argv[2], guest(newDeviceId(), name));
  const battle = await session.play("duel");
  const places = new Set();
  battle.onChange(Fighter, ({ id, owner, kind, state }) => {
    if (owner !== battle.playerId) return;
    if (kind === "spawned") battle.input(id, Steer, { y: 1 });
    places.add(state.y);
  });
  const result = await battle.result;
  session.close();
  assert.ok(places.size > 1, `${name} did not move`);
  return result;
}

const [first, second] = await Promise.all(["Ada", "Bob"].map(play));
assert.deepEqual(first, second);
console.log(`${first.ending} with ${first.winners.length} winner`);
