// The SDK against the fake cluster of internal/gate/gatetest, which sdk_test.go starts.
import assert from "node:assert/strict";
import { test } from "node:test";
import { guest, login, messageType, MusterError, newDeviceId, password, register, zones } from "../dist/index.js";

const address = process.env.TEST_LOGIN;
const Standing = messageType("muster.v1.Standing", { score: 0, name: "" });
const Member = messageType("muster.v1.Member", { name: "" });
const Flood = messageType("muster.v1.Ping", { token: "0" });
const Done = messageType("muster.v1.Pong", {});

async function signIn(t, device = newDeviceId()) {
  const session = await login(address, guest(device, "Ada"));
  t.after(() => session.close());
  return session;
}

async function solo(t) {
  const battle = await (await signIn(t)).play("solo");
  t.after(() => battle.close());
  return battle;
}

test("an address may be a URL or HOST:PORT, and zero values are filled in", async () => {
  const { host } = new URL(address);
  for (const form of [address, host, `http://${host}`]) {
    assert.deepEqual(await zones(form), [{ name: "main", state: "open", players: 0, capacity: 100, message: "" }]);
  }
  await assert.rejects(zones("not an address"), { code: "invalid" });
});

test("a player follows the hops and sees a battle in order, missing nothing", async (t) => {
  const session = await signIn(t, "a");
  const battle = await session.play("solo");
  t.after(() => battle.close());
  const story = [];
  const scores = () => battle.entities(Standing).map((e) => `${e.owner} has ${e.state.score} on ${e.id}`);
  battle.on("tick", (tick) => story.push([tick, ...scores()]));
  battle.on("refusal", (error) => story.push([error.reason]));
  battle.onEvent(Member, ({ name }) => story.push([name, ...scores()]));
  const closed = new Promise((resolve) => battle.on("close", resolve));

  assert.deepEqual(
    session.hops.map((hop) => `${hop.role} ${hop.nodeId}`),
    ["login login-1", "lobby lobby-1", `battle ${battle.hop.nodeId}`],
  );
  for (const hop of session.hops) assert.match(hop.address, /^127\.0\.0\.1:\d+$/);
  assert.deepEqual(battle.roster, [{ playerId: "p-a", name: "", team: 0, role: "" }]);

  await battle.call(1, Standing, { score: 3 });
  await assert.rejects(battle.call(2, Standing), { code: "rejected", reason: "not_yours", message: /another's/ });
  battle.send(2, Standing);
  battle.send(0, Done);
  const result = await battle.result;
  assert.deepEqual(story, [
    ["hello"],
    [1, "p-a has 0 on 1"],
    [2, "p-a has 3 on 1"],
    ["scored", "p-a has 3 on 1"],
    ["not_yours"],
    [3],
  ]);
  assert.deepEqual(result, {
    battleId: battle.id,
    mode: "solo",
    standings: [{ playerId: "p-a", name: "", team: 0, role: "", score: 3, rank: 0 }],
    winners: ["p-a"],
    ending: "finished",
    endedUnixMs: 1_700_000_000_000,
    reason: "",
  });
  assert.equal((await closed).code, "finished");

  assert.deepEqual(await session.profile(), { playerId: "p-a", name: "Ada", played: 0, won: 0, results: [], wallet: {}, ratings: {} });
  assert.deepEqual((await session.profile()).results, [result]);
});

test("a failed login is a MusterError", async () => {
  await assert.rejects(login(address, password("ada", "wrong")), MusterError);
  await assert.rejects(login(address, password("ada", "wrong")), { code: "wrong_password" });
  await assert.rejects(login(address, register("ada", "right")), { code: "name_taken" });
  await assert.rejects(login(address, password("ada", "right"), { zone: "moon" }), { code: "not_found" });
});

test("an unreachable hop names the node and the setting", async () => {
  await assert.rejects(login(process.env.TEST_LOGIN_WITH_LOST_LOBBY, guest("a")), {
    code: "unavailable",
    message: /lobby-1 at ws:\/\/127\.0\.0\.1:\d+.*node\.public_host/,
  });
});

test("a refused pass is join's error", async (t) => {
  const session = await signIn(t);
  await session.queue("solo");
  const assigned = await session.assignment();
  assigned.battle.pass = "forged";
  await assert.rejects(session.join(assigned), { code: "pass_invalid" });
});

test("a newer login ends the session with its reason", async (t) => {
  const old = await signIn(t, "b");
  const waiting = assert.rejects(old.assignment(), { code: "replaced" });
  await signIn(t, "b");
  await waiting;
  await assert.rejects(old.profile(), { code: "replaced" });
});

test("each end of a ticket reaches whoever waits, and no later ticket", async (t) => {
  const session = await signIn(t);
  await assert.rejects(session.play("doomed"), { code: "full" });
  await session.queue("doomed");
  const waiting = assert.rejects(session.play("duel"), { code: "left" });
  await session.leaveQueue();
  await waiting;
});

test("a room keeps its newest state and leads to one battle", async (t) => {
  const [host, other] = [await signIn(t), await signIn(t)];
  const { roomId } = await host.openRoom("duel");
  const room = await other.joinRoom(roomId);
  await host.modes(); // its answer comes behind the room's events
  assert.equal(room.members.length, 2);
  assert.deepEqual(host.room, room);
  await host.startRoom();
  assert.equal((await host.assignment()).battleId, (await other.assignment()).battleId);
  assert.equal(host.room, undefined);
});

test("a bad call fails without costing the link", async (t) => {
  const battle = await solo(t);
  await assert.rejects(battle.call(0, messageType("no.Such", {})), { code: "unknown_message" });
  await assert.rejects(battle.call(1, Standing, { score: 1.5 }), { code: "invalid" });
  await assert.rejects(battle.call(1, Standing, { name: "é".repeat(40_000) }), { code: "too_large" });
  await battle.call(1, Standing);
});

test("500 events at once all arrive, and leaving rejects the result", async (t) => {
  const battle = await solo(t);
  let events = 0;
  battle.onEvent(Member, ({ name }) => (events += name === "" ? 1 : 0));
  await battle.call(0, Flood, { token: "500" });
  assert.equal(events, 500);
  battle.close();
  await assert.rejects(battle.result, { code: "left" });
});
