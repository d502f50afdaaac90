// A player of the mode "count" of internal/e2e/survive, which checks all that it gets.
// It takes the name of a step from each line of its input, and answers with its worker.
// Usage: node --experimental-websocket survive.mjs LOGIN_URL
import assert from "node:assert/strict";
import process from "node:process";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { guest, login, messageType, newDeviceId } from "../dist/index.js";

const Walker = messageType("switch.v1.Walker", { x: 0, y: 0 });
const Walk = messageType("switch.v1.Walk", { y: 0 });
const Tick = messageType("google.protobuf.UInt64Value", { value: "0" });
const Count = messageType("google.protobuf.UInt32Value", { value: 0 });
const Order = messageType("google.protobuf.StringValue", { value: "" });

let blocked = false;
let newest;
class Socket extends globalThis.WebSocket {
  constructor(url, subprotocol) {
    if (blocked) throw new Error("blocked");
    super(url, subprotocol);
    newest = { close: () => this.close() };
  }
}

async function until(done) {
  while (!done()) await sleep(10);
}

const session = await login(process.argv[2], guest(newDeviceId(), ""), { WebSocket: Socket });
const seen = { tick: 0, echoed: 0, moved: 0, restored: 0 };
let battle;
let chatter;
let sent = 0;
const me = () => battle.entities(Walker)[0]?.state;

// A listener that throws would only close the link.
const must = (holds, message) => holds || process.nextTick(() => assert.fail(message));

const steps = {
  async play() {
    await session.openRoom("count");
    await session.startRoom();
    battle = await session.join(await session.assignment());
    battle.onEvent(Tick, ({ value }) => {
      must(seen.tick === 0 || Number(value) === seen.tick + 1, `tick ${value} came after ${seen.tick}`);
      seen.tick = Number(value);
    });
    battle.onEvent(Count, ({ value }) => must(value === ++seen.echoed, `echo ${seen.echoed} is ${value}`));
    battle.on("refusal", (error) => must(false, String(error)));
    battle.on("close", (error) => must(error.code === "finished", String(error)));
    battle.on("moved", () => seen.moved++);
    battle.on("restored", () => Object.assign(seen, { restored: seen.restored + 1, tick: 0 }));
    await until(() => seen.tick > 0);
    battle.sendUnreliable(0, Walk, { y: 1000 });
    await until(() => me().y === 1000);
  },
  battle: () => battle.id,
  chatter() {
    chatter = globalThis.setInterval(() => {
      if (sent - seen.echoed >= 16) return; // what has waited arrives within one tick, which takes 64 calls
      battle.send(0, Count, { value: ++sent });
      battle.input(0, Walk, { y: 1 });
    }, 20);
  },
  async cut() {
    blocked = true;
    newest.close();
    await until(() => battle.stats.suspended);
  },
  mend() {
    blocked = false;
  },
  async moved() {
    await until(() => seen.moved > 0);
    await sleep(100);
    globalThis.clearInterval(chatter);
    await until(() => seen.echoed === sent && me().x === sent && me().y === 1000 + sent);
    assert.deepEqual([seen.restored, battle.stats.moves, session.hops[2].nodeId], [0, seen.moved, battle.hop.nodeId]);
  },
  async restored() {
    await until(() => seen.restored > 0 && seen.tick > 0);
    assert.deepEqual([battle.restores, battle.entities(Walker).length, battle.error], [1, 1, undefined]);
  },
  async finish() {
    battle.send(0, Order, { value: "finish" });
    assert.deepEqual((await battle.result).winners, [battle.playerId]);
  },
  async lost() {
    const { ending, reason } = await battle.result;
    assert.deepEqual([ending, reason], ["lost", "no_checkpoint"]);
  },
};

for await (const step of createInterface({ input: process.stdin })) {
  const answer = await steps[step]();
  process.stdout.write(`${answer ?? battle.hop.nodeId}\n`);
}
process.exit(0);
