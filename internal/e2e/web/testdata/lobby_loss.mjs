// Players whose Lobby drains or dies. sdk_test.go has started TEST_LOBBY as TEST_PID for this, and names the signal.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "./operator.mjs";
import { enter, signIn } from "./players.mjs";

const { TEST_LOBBY: doomed, TEST_PID: pid, TEST_SIGNAL: signal } = process.env;
const stopLobby = () => process.kill(Number(pid), signal);

async function signInAt(t, onDoomed, name, options) {
  for (let tries = 0; tries < 200; tries++) {
    const player = await signIn(t, name, undefined, options);
    if ((player.hops[1].nodeId === doomed) === onDoomed) return player;
  }
  assert.fail(`${name} never lands on the right Lobby`);
}

async function drain(t) {
  const ada = await signInAt(t, true, "Ada");
  const { sessionId } = ada;
  stopLobby();
  const { nodeId } = await ada.hear("moved");
  assert.notEqual(nodeId, doomed);
  assert.deepEqual([ada.hops[1].nodeId, ada.sessionId, (await ada.profile()).name], [nodeId, sessionId, "Ada"]);
}

async function crash(t) {
  let offline = false;
  class Socket extends WebSocket {
    constructor(url, subprotocol) {
      if (offline) throw new Error("offline");
      super(url, subprotocol);
    }
  }
  const [ada, fighter, host] = [await signInAt(t, true, "Ada"), await signInAt(t, true, "Fighter"), await signInAt(t, true, "Host")];
  const away = await signInAt(t, true, "Away", { WebSocket: Socket });
  const quitter = await signInAt(t, true, "Quitter");
  const [bo, rival] = [await signInAt(t, false, "Bo"), await signInAt(t, false, "Rival")];
  await rival.joinRoom((await fighter.openRoom("duel")).roomId);
  await rival.setReady();
  await fighter.startRoom();
  const [battle, rivals] = await Promise.all([enter(t, fighter), enter(t, rival)]);
  await host.openRoom("duel");
  await Promise.all([ada.joinWorld(), bo.joinWorld()]);
  await bo.joinParty((await ada.inviteToParty(bo.playerId)).partyId);
  await ada.queue("arena");
  const waiting = assert.rejects(ada.assignment(), { code: "unavailable" });
  const { sessionId } = ada;

  offline = true;
  stopLobby();
  await eventually(() => assert.ok(ada.stats.suspended && quitter.stats.suspended));
  const abandoned = assert.rejects(quitter.profile(), { code: "left" });
  quitter.close();
  await abandoned;
  assert.equal((await ada.profile()).name, "Ada");
  await waiting;
  assert.equal((await ada.hear("signedIn")).sessionId, ada.sessionId);
  assert.ok(ada.sessionId !== sessionId && ada.hops[1].nodeId !== doomed && !ada.stats.suspended);
  assert.deepEqual([(await ada.hear("partyLeft")).reason.code, ada.party, ada.ticket], ["unavailable", undefined, undefined]);
  assert.deepEqual([(await host.hear("roomLeft")).reason.code, host.room], ["unavailable", undefined]);
  await eventually(() => bo.say("world", "welcome back"));
  await ada.hear("line", (line) => line.text === "welcome back");

  assert.equal((await fighter.hear("signedIn")).battleId, battle.id);
  rivals.close();
  assert.equal((await fighter.hear("rewarded")).battleId, (await battle.result).battleId);

  const elsewhere = await eventually(() => signIn(t, "Away", away.credential));
  offline = false;
  assert.equal((await away.hear("close")).code, "replaced");
  assert.equal((await elsewhere.profile()).name, "Away");
  assert.deepEqual([quitter.heard.signedIn, elsewhere.heard.close], [[], []]);
}

if (signal === "SIGTERM") test("a session follows its player from a Lobby that drains", drain);
else test("a session whose Lobby dies signs in again, unless it was closed or another device has done so", crash);
