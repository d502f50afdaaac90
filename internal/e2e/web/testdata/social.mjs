// Friends, parties, rooms and chats, between players on two Lobbies.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, operate } from "./operator.mjs";
import { enter, signIn, twoPlayers } from "./players.mjs";

const texts = (lines) => lines.map((line) => line.text);

test("friends ask, accept, see each other come and go, and part", async (t) => {
  const [ada, bo] = await twoPlayers(t);
  assert.deepEqual(await ada.addFriend(bo.playerId), { player: bo.member, friendship: "sent", presence: "offline" });
  assert.deepEqual(await bo.hear("friend"), { player: ada.member, friendship: "received", presence: "offline" });
  assert.deepEqual(await bo.addFriend(ada.playerId), { player: ada.member, friendship: "mutual", presence: "online" });
  const mutual = await ada.hear("friend");
  assert.deepEqual(mutual, { player: bo.member, friendship: "mutual", presence: "online" });
  assert.deepEqual(await ada.friends(), { friends: [mutual], blocked: [], muted: [] });

  bo.close();
  assert.equal((await ada.hear("friend")).presence, "offline");
  const back = await signIn(t, "Bo", bo.credential);
  assert.equal((await ada.hear("friend")).presence, "online");
  await back.removeFriend(ada.playerId);
  assert.equal((await ada.hear("friend")).friendship, "none");
  await assert.rejects(ada.addFriend(`nobody@${ada.playerId.split("@")[1]}`), { code: "not_found" });
});

test("a blocked player's requests, invitations and lines stay away until that is lifted", async (t) => {
  const [ada, bo] = await twoPlayers(t);
  assert.deepEqual((await ada.block(bo.playerId)).blocked, [bo.playerId]);
  await bo.addFriend(ada.playerId);
  await bo.inviteToParty(ada.playerId);
  await bo.say(ada.member, "unwanted");
  assert.deepEqual(await ada.block(bo.playerId, false), { friends: [], blocked: [], muted: [] });
  await bo.say(ada.member, "wanted");
  assert.equal((await ada.hear("line")).text, "wanted");
  assert.deepEqual([ada.heard.friend, ada.heard.invitation], [[], []]);
});

test("a party takes only the invited, talks, changes its leader and kicks", async (t) => {
  const [ada, bo] = await twoPlayers(t);
  const stranger = await signIn(t, "Cy");
  const { partyId } = await ada.inviteToParty(bo.playerId);
  assert.deepEqual(await bo.hear("invitation"), { from: ada.member, partyId, roomId: "", mode: "" });
  await assert.rejects(stranger.joinParty(partyId), { code: "forbidden" });
  const party = await bo.joinParty(partyId);
  assert.deepEqual([party.leaderId, party.members], [ada.playerId, [ada.member, bo.member]]);
  await ada.hear("party", (p) => p.members.length === 2);
  assert.deepEqual(ada.party, party);

  await bo.say("party", "hello");
  assert.equal((await ada.hear("line")).kind, "party");
  assert.deepEqual(texts(await ada.history("party")), ["hello"]);
  await assert.rejects(stranger.history("party"), { code: "forbidden" });

  await assert.rejects(bo.kickFromParty(ada.playerId), { code: "forbidden" });
  await ada.handOverParty(bo.playerId);
  await bo.hear("party", (p) => p.leaderId === bo.playerId);
  await bo.kickFromParty(ada.playerId);
  assert.equal((await ada.hear("partyLeft")).reason.code, "kicked");
  await bo.leaveParty();
  assert.deepEqual([ada.party, bo.party], [undefined, undefined]);
});

test("a room is listed, asks its password, kicks, invites and starts once all are ready", async (t) => {
  const [ada, bo] = await twoPlayers(t);
  await ada.addFriend(bo.playerId);
  await bo.addFriend(ada.playerId);
  const { roomId } = await ada.openRoom("duel", { listed: true, title: "غرفة <b>", password: "芝麻" });
  const listing = { roomId, mode: "duel", title: "غرفة <b>", host: ada.member, members: 1, capacity: 2, locked: true };
  await eventually(async () => assert.deepEqual(await bo.rooms({ mode: "duel" }), [listing]));
  assert.deepEqual([await bo.rooms({ mode: "arena" }), await bo.rooms({ after: roomId })], [[], []]);

  await assert.rejects(bo.joinRoom(roomId), { code: "wrong_password" });
  await bo.joinRoom(roomId, "芝麻");
  await ada.say("room", "welcome");
  assert.equal((await bo.hear("line")).kind, "room");
  const waiting = assert.rejects(bo.assignment(), { code: "kicked" });
  await ada.kickFromRoom(bo.playerId);
  await waiting;
  assert.deepEqual([(await bo.hear("roomLeft")).roomId, bo.room], [roomId, undefined]);
  await assert.rejects(bo.history("room"), { code: "forbidden" });
  await assert.rejects(bo.joinRoom(roomId, "芝麻"), { code: "forbidden" });

  await ada.inviteToRoom(bo.playerId);
  assert.deepEqual(await bo.hear("invitation"), { from: ada.member, partyId: "", roomId, mode: "duel" });
  await bo.joinRoom(roomId);
  await assert.rejects(ada.startRoom(), { code: "conflict", message: /not ready/ });
  await bo.setReady();
  await ada.hear("room", (room) => room.ready.includes(bo.playerId));
  await ada.startRoom();
  const [one, other] = await Promise.all([enter(t, ada), enter(t, bo)]);
  assert.equal(one.id, other.id);
  await ada.hear("friend", (friend) => friend.presence === "in_battle");
});

test("the world chat has one order, a history, mute, and limits", async (t) => {
  const [ada, bo] = await twoPlayers(t);
  await assert.rejects(ada.say("world", "early"), { code: "forbidden" });
  await Promise.all([ada.joinWorld(), bo.joinWorld()]);
  const said = await Promise.all([ada.say("world", "<img src=x>"), bo.say("world", "مرحبا"), ada.say("world", "你好")]);
  said.sort((a, b) => a.number - b.number);
  for (const player of [ada, bo]) await eventually(() => assert.deepEqual(player.heard.line, said));
  assert.ok(Math.abs(said[0].unixMs - Date.now()) < 600_000);
  const late = await signIn(t, "Cy");
  assert.deepEqual((await late.joinWorld()).slice(-3), said);

  ada.heard.line.length = bo.heard.line.length = 0;
  assert.deepEqual((await ada.mute(bo.playerId)).muted, [bo.playerId]);
  await bo.say("world", "muted");
  await late.say("world", "heard");
  assert.equal((await ada.hear("line")).text, "heard");
  assert.ok(!texts(await ada.history("world")).includes("muted"));
  await ada.mute(bo.playerId, false);
  assert.ok(texts(await ada.history("world")).includes("muted"));
  await bo.leaveWorld();
  await assert.rejects(bo.history("world"), { code: "forbidden" });

  await assert.rejects(ada.say("world", "x".repeat(501)), { code: "invalid" });
  await assert.rejects(ada.say(bo.playerId, "an id is no chat"), { code: "invalid" });
  await assert.rejects(
    async () => {
      for (let i = 0; i < 1000; i++) await late.say("world", "again");
    },
    (error) => error.code === "rate_limited" && error.retryAfterMs > 0 && typeof error.retryAfterMs === "number",
  );
  await operate({ silence: { player: ada.playerId, for: "1h" } });
  await assert.rejects(ada.say("world", "hush"), { code: "forbidden", reason: "silenced" });
});

test("a direct line reaches a player who is online, and waits for one who is away", async (t) => {
  const [ada, bo] = await twoPlayers(t);
  const line = await ada.say(bo.member, "now");
  assert.deepEqual([line.kind, line.from, line.toPlayerId], ["direct", ada.member, bo.playerId]);
  assert.deepEqual(await bo.hear("line"), line);
  await operate({ kick: { player: bo.playerId, reason: "away" } });
  await ada.say(bo.member, "later");
  const back = await signIn(t, "Bo", bo.credential);
  assert.deepEqual(await back.conversations(), [{ player: ada.member, unread: true }]);
  assert.deepEqual(texts(await back.history(ada.member)), ["now", "later"]);
  assert.equal((await back.conversations())[0].unread, false);
});
