// The arena's shop and boards, and what operators do to players on two Lobbies.
import assert from "node:assert/strict";
import { test } from "node:test";
import { account, messageType } from "../../../../client/ts/dist/index.js";
import { eventually, operate } from "./operator.mjs";
import { address, duelInRoom, enter, signIn, twoPlayers } from "./players.mjs";

const Locker = messageType("arena.v1.Locker", { paints: [], worn: "", streak: 0 });
const Buy = messageType("arena.v1.Buy", { orderId: "", paint: "" });
const Wear = messageType("arena.v1.Wear", { paint: "" });
const ClaimBonus = messageType("arena.v1.ClaimBonus", {});

test("a purchase through the game's handler applies once for each order id", async (t) => {
  const ada = await signIn(t, "Ada");
  const order = { orderId: "1", paint: "lime" };
  await assert.rejects(ada.call(Buy, order, Locker), { code: "insufficient_funds" });
  await operate({ grant: { player: ada.playerId, change: { coins: 100 }, reason: "gift" } });
  assert.deepEqual((await ada.hear("profile")).wallet, { coins: 100 });

  const bought = { paints: ["lime"], worn: "lime", streak: 0 };
  assert.deepEqual(await Promise.all([ada.call(Buy, order, Locker), ada.call(Buy, order, Locker)]), [bought, bought]);
  const again = await signIn(t, "Ada", ada.credential);
  assert.deepEqual(await again.call(Buy, order, Locker), bought);
  await assert.rejects(again.call(Buy, { ...order, paint: "violet" }), { code: "conflict" });
  await assert.rejects(again.call(Buy, { ...order, orderId: "2" }), { code: "rejected", reason: "owned" });
  await assert.rejects(again.call(Buy, { orderId: "3", paint: "tartan" }), { reason: "no_such_paint" });
  await assert.rejects(again.call(Wear, { paint: "gold" }), { reason: "not_owned" });
  assert.equal((await again.call(Wear, {}, Locker)).worn, "");
  assert.equal(await again.call(ClaimBonus), undefined);

  assert.deepEqual((await again.profile()).wallet, { coins: 120 });
  const orders = await again.orders();
  assert.deepEqual(orders.map((o) => [o.number, o.reason, o.change.coins]), [[3, "daily bonus", 50], [2, "lime paint", -30], [1, "gift", 100]]);
  assert.deepEqual(await again.orders({ before: 3, limit: 1 }), [orders[1]]);
  // One more may succeed, if the day has just turned.
  await assert.rejects(Promise.all([again.call(ClaimBonus), again.call(ClaimBonus)]), { reason: "claimed" });
});

test("results pay, are pushed and rank, and a rollover archives the season", async (t) => {
  const [ada, bo] = await twoPlayers(t);
  const streaks = [];
  ada.onEvent(Locker, (locker) => streaks.push(locker.streak));
  await operate({ rollover: { board: "wins" } });
  for (const [winner, loser] of [[ada, bo], [ada, bo], [bo, ada]]) {
    const { battleId } = await duelInRoom(t, winner, loser);
    assert.deepEqual(await winner.hear("rewarded"), { battleId, mode: "duel", wallet: { coins: 25 }, rating: 0 });
    assert.deepEqual((await loser.hear("rewarded")).wallet, { coins: 10 });
  }
  await eventually(() => assert.deepEqual(streaks, [1, 2, 0]));

  const board = async () => (await bo.boards()).find((b) => b.name === "wins");
  const { season } = await board();
  assert.deepEqual(await board(), { name: "wins", keep: "sum", lowestFirst: false, season });
  const entries = [{ rank: 1, ...ada.member, score: 2 }, { rank: 2, ...bo.member, score: 1 }];
  const ranking = { board: "wins", season, entries, own: entries[1], size: 2 };
  await eventually(async () => assert.deepEqual(await bo.ranking("wins"), ranking));
  assert.deepEqual((await bo.ranking("wins", { aroundMe: true, limit: 1 })).entries, [entries[1]]);
  assert.deepEqual((await ada.ranking("wins", { offset: 1 })).entries, [entries[1]]);
  assert.equal((await ada.ranking("streak")).own.score, 2);

  await operate({ rollover: { board: "wins" } });
  await eventually(async () => assert.deepEqual(await bo.ranking("wins"), { board: "wins", season: season + 1, entries: [], own: undefined, size: 0 }));
  assert.deepEqual(await bo.ranking("wins", { season }), ranking);
});

test("an announcement and mail reach both Lobbies, and a reward is claimed once, to its last digit", async (t) => {
  const players = await twoPlayers(t);
  const reward = { gems: Number.MAX_SAFE_INTEGER };
  await operate({ announce: { text: "<b>维护</b>" } });
  await operate({ mail: { players: players.map((p) => p.playerId), subject: "Sorry", text: "for the outage", reward, expires_after: "1h" } });
  for (const player of players) {
    assert.equal((await player.hear("announcement")).text, "<b>维护</b>");
    const mail = await player.hear("mail");
    assert.deepEqual([mail.subject, mail.text, mail.reward, mail.claimed], ["Sorry", "for the outage", reward, false]);
    assert.ok(mail.expiresUnixMs - mail.sentUnixMs > 3_000_000);
    assert.deepEqual(await player.mail(), [mail]);
    await assert.rejects(player.deleteMail(mail.mailId), { code: "conflict" });
    for (let i = 0; i < 2; i++) assert.deepEqual((await player.claimMail(mail.mailId)).wallet, reward);
    await player.deleteMail(mail.mailId);
    assert.deepEqual(await player.mail(), []);
  }
});

test("a kick ends the session and the stay in a battle, and a ban keeps the player out", async (t) => {
  const [ada, bo] = await twoPlayers(t);
  await bo.joinRoom((await ada.openRoom("duel")).roomId);
  await bo.setReady();
  await ada.startRoom();
  const [battle] = await Promise.all([enter(t, ada), enter(t, bo)]);
  await operate({ kick: { player: ada.playerId, reason: "cool off" } });
  const kicked = await ada.hear("close");
  assert.equal(kicked.code, "kicked");
  assert.match(kicked.message, /cool off/);
  await assert.rejects(battle.result, { code: "kicked" });
  await signIn(t, "Ada", ada.credential);

  const { accountId } = await account(address, bo.token.token);
  await operate({ ban: { account: accountId, reason: "cheating", for: "1h" } });
  assert.equal((await bo.hear("close")).code, "banned");
  await assert.rejects(signIn(t, "Bo", bo.credential), { code: "banned", message: /cheating/ });
  await operate({ unban: { account: accountId } });
  assert.equal((await signIn(t, "Bo", bo.credential)).playerId, bo.playerId);
});

test("an export holds every page, and a deletion leaves nothing with a friend", async (t) => {
  const [ada, bo] = await twoPlayers(t);
  await ada.addFriend(bo.playerId);
  await bo.addFriend(ada.playerId);
  await duelInRoom(t, ada, bo);
  await ada.hear("rewarded");
  await operate({ mail: { players: [ada.playerId], subject: "Hello" } });
  // More direct chats than fit on a page.
  const others = [bo, ...(await Promise.all(["C", "D", "E", "F"].map((name) => signIn(t, name))))];
  for (const other of others) await ada.say(other.member, `to ${other.member.name}`);

  const all = await ada.export();
  assert.deepEqual(all.account, await account(address, ada.token.token));
  assert.deepEqual([all.profile, all.mail, all.orders], [await ada.profile(), await ada.mail(), await ada.orders()]);
  assert.deepEqual([all.mail.length, all.orders.length], [1, 1]);
  assert.deepEqual(all.data, { type: Locker.name, fields: { streak: 1 } });
  assert.deepEqual(all.friends.friends.map((friend) => friend.player), [bo.member]);
  assert.deepEqual(all.scores.map(({ board, score }) => `${board} ${score}`).sort(), ["streak 1", "wins 1"]);
  assert.deepEqual(all.lines.map((line) => line.text).sort(), ["to Bo", "to C", "to D", "to E", "to F"]);

  await ada.deleteAccount();
  assert.equal((await ada.hear("close")).code, "deleted");
  await bo.hear("friend", (friend) => friend.friendship === "none");
  assert.deepEqual(await bo.conversations(), []);
  await eventually(async () => assert.notEqual((await signIn(t, "Ada", ada.credential)).playerId, ada.playerId));
});
