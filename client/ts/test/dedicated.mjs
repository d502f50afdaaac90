// Two players of examples/dedicated, which check what the SDK makes of it.
// Usage: node --experimental-websocket dedicated.mjs LOGIN_URL
import assert from "node:assert/strict";
import { connect } from "node:net";
import process from "node:process";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { guest, login, newDeviceId } from "../dist/index.js";

async function guess({ publicAddr, pass }) {
  const [host, port] = publicAddr.split(":");
  const socket = connect(Number(port), host);
  socket.write(`${pass}\n`);
  for await (const line of createInterface({ input: socket })) {
    assert.doesNotMatch(line, /^refused/);
    if (line === "go") socket.write(Array.from({ length: 100 }, (_, i) => `${i + 1}\n`).join(""));
    if (line.startsWith("over")) socket.end();
  }
}

// Repeats a harmless call for as long as a stalled node makes it time out.
async function insist(call) {
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (error.code !== "unavailable" && error.code !== "outcome_unknown") throw error;
      await sleep(100);
    }
  }
}

async function play() {
  const session = await insist(() => login(process.argv[2], guest(newDeviceId(), "")));
  assert.deepEqual((await session.modes()).filter((mode) => mode.dedicated).map((mode) => mode.name), ["guess"]);
  await session.queue("guess");
  const assigned = await session.assignment();
  assert.equal(assigned.dedicated, true);
  await assert.rejects(session.join(assigned), { code: "invalid" });
  const awaited = session.result(assigned.battleId);
  await guess((await insist(() => session.findBattle())).battle);
  const result = await awaited;
  assert.equal(result.ending, "finished");
  assert.deepEqual(await session.result(assigned.battleId), result);
  await assert.rejects(session.result("another", 1), { code: "timed_out" });
  const never = session.result("another");
  session.close();
  await assert.rejects(never);
  return result.winners.includes(session.playerId);
}

assert.deepEqual((await Promise.all([play(), play()])).sort(), [false, true]);
