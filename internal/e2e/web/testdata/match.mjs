// Matchmaking between players on two Lobbies. sdk_test.go gives duel a ready check.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fromToken } from "../../../../client/ts/dist/index.js";
import { admin, eventually } from "./operator.mjs";
import { enter, forfeit, signIn, twoPlayers } from "./players.mjs";

/** Gives arena these rules, and waits until the answer for them shows the mark. */
async function publish(rules, mark) {
  await admin("PUT", "/v1/queues/arena/rules", rules);
  await eventually(async () => assert.match(JSON.stringify(await admin("GET", "/v1/queues/arena/rules")), mark));
}

async function formParty(leader, member) {
  await member.joinParty((await leader.inviteToParty(member.playerId)).partyId);
}

test("a declined ready check ends one ticket, an accepted one leads to a rated battle, and then waits are estimated", async (t) => {
  const [ada, bo] = await twoPlayers(t);
  const ticket = await ada.queue("duel");
  assert.deepEqual([ada.ticket, ticket.mode], [ticket, "duel"]);
  assert.ok(Math.abs(ticket.sinceUnixMs - ada.serverTime()) < 600_000);
  await bo.queue("duel");
  const first = await ada.hear("readyCheck");
  assert.deepEqual([first.ticketId, first.players, first.accepted, first.withinMs > 0], [ticket.ticketId, 2, 0, true]);
  await ada.answerReadyCheck(first.matchId);
  await bo.hear("readyCheck", (check) => check.accepted === 1);
  await bo.answerReadyCheck(first.matchId, false);
  await assert.rejects(bo.assignment(), { code: "left" });
  await ada.hear("readyCheck", (check) => check.failed);
  assert.deepEqual([ada.ticket.ticketId, bo.ticket], [ticket.ticketId, undefined]);

  await bo.queue("duel");
  for (const player of [ada, bo]) {
    await player.answerReadyCheck((await player.hear("readyCheck", (check) => check.matchId !== first.matchId)).matchId);
  }
  await forfeit(t, ada, bo);
  assert.equal(ada.ticket, undefined);
  const [won, lost] = [await ada.hear("rewarded"), await bo.hear("rewarded")];
  assert.ok(won.rating > 0 && lost.rating < 0, `the ratings moved by ${won.rating} and ${lost.rating}`);
  assert.equal((await ada.profile()).ratings.duel.mean, 1500 + won.rating);

  assert.ok((await ada.queue("duel")).estimateMs > 0);
  const waiting = assert.rejects(ada.assignment(), { code: "left" });
  await ada.leaveQueue();
  await waiting;
});

test("parties queue whole, by their roles and search fields", async (t) => {
  const one = { min: 1, max: 1 };
  await publish({ teams: [{ count: 2, max: 2 }], roles: { tank: one, medic: one }, equal: [{ name: "language" }] }, /medic/);
  const [[ada, bo], [cy, di]] = [await twoPlayers(t), await twoPlayers(t, ["Cy", "Di"])];
  await formParty(ada, bo);
  await formParty(cy, di);
  const roles = new Map([[ada, "medic"], [bo, "tank"], [cy, "tank"], [di, "medic"]]);
  for (const [player, role] of roles) await player.setRoles([role]);
  await assert.rejects(bo.queue("arena"), { code: "forbidden" });
  await assert.rejects(ada.queue("arena", { numbers: { level: NaN } }), { code: "invalid" });

  await ada.queue("arena", { strings: { language: "ar" } });
  const { ticketId } = await cy.queue("arena", { strings: { language: "zh" } });
  await di.hear("queued", (ticket) => ticket.ticketId === ticketId);
  await eventually(async () => assert.equal((await admin("GET", `/v1/queues/arena/tickets/${ticketId}`)).why.rule, "equal:language"));
  await di.leaveQueue();
  assert.equal((await cy.hear("queueFailed")).code, "left");
  await cy.queue("arena", { strings: { language: "ar" }, numbers: { level: 3 }, tags: ["map:dunes"] });
  await di.hear("queued", (ticket) => ticket.ticketId !== ticketId);

  const battles = await Promise.all([ada, bo, cy, di].map((player) => enter(t, player)));
  assert.equal(new Set(battles.map((battle) => battle.id)).size, 1);
  const place = (player) => battles[0].roster.find((p) => p.playerId === player.playerId);
  assert.deepEqual([bo, cy, di].map((player) => place(player).team === place(ada).team), [true, false, false]);
  for (const [player, role] of roles) assert.equal(place(player).role, role);
});

test("the measured way to each region decides where a player may play", async (t) => {
  await publish({ latency: { within: 37 } }, /"within":37/);
  const ada = await signIn(t, "Ada");
  await ada.queue("arena");
  await ada.leaveQueue();

  const direct = globalThis.fetch;
  const { mock } = t.mock.method(globalThis, "fetch", (...request) => sleep(60).then(() => direct(...request)));
  const times = await ada.measureRegions();
  assert.deepEqual(Object.keys(times), process.env.TEST_REGIONS.split(","));
  for (const ms of Object.values(times)) assert.ok(Number.isInteger(ms) && ms >= 50, `${ms} ms`);
  await assert.rejects(ada.queue("arena"), { code: "invalid", message: /region/ });
  mock.mockImplementation(() => Promise.reject(new Error("cut off")));
  await assert.rejects(ada.measureRegions(), { code: "unavailable", message: /cut off/ });
});

test("a player who signs in again is led back into its battle", async (t) => {
  const [ada, bo] = await twoPlayers(t);
  assert.equal(ada.battleId, "");
  await assert.rejects(ada.findBattle(), { code: "not_found" });
  await bo.joinRoom((await ada.openRoom("duel")).roomId);
  await bo.setReady();
  await ada.startRoom();
  const [old, other] = await Promise.all([enter(t, ada), enter(t, bo)]);

  const again = await signIn(t, "Ada", fromToken(ada.token.token));
  assert.deepEqual([(await ada.hear("close")).code, again.battleId], ["replaced", old.id]);
  const battle = await enter(t, again, await again.findBattle());
  await assert.rejects(old.result, { code: "replaced" });
  other.close();
  assert.deepEqual((await battle.result).winners, [ada.playerId]);
});
