// Resume, unreliable frames and channels: on real sockets that a relay cuts, and on scripted ones.
import assert from "node:assert/strict";
import { createDecipheriv, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import { guest, login, messageType, newDeviceId } from "../dist/index.js";
import { Link } from "../dist/link.js";

const Echo = messageType("muster.v1.Zone", { players: 0 });

/** Returns a WebSocket class whose sockets go through a relay, and the function that resets them all. */
async function relay(t) {
  const sockets = new Set();
  const server = createServer({ noDelay: true }, (near) => {
    near.on("error", () => {});
    near.once("data", (request) => {
      const far = connect({ host: "127.0.0.1", port: Number(/\?port=(\d+)/.exec(request)[1]), noDelay: true });
      far.on("error", () => near.destroy()).write(request);
      near.pipe(far).pipe(near);
      for (const socket of [near, far]) sockets.add(socket.on("close", () => sockets.delete(socket)));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => sockets.forEach((socket) => socket.destroy());
  t.after(() => (server.close(), cut()));
  class Relayed extends WebSocket {
    constructor(url, subprotocol) {
      super(`ws://127.0.0.1:${server.address().port}/ws?port=${new URL(url).port}`, subprotocol);
    }
  }
  return { Relayed, cut };
}

test("sockets cut 100 times during play lose, double and reorder nothing", async (t) => {
  const { Relayed, cut } = await relay(t);
  const session = await login(process.env.TEST_LOGIN, guest(newDeviceId()), { WebSocket: Relayed });
  const battle = await session.play("solo");
  t.after(() => (battle.close(), session.close()));
  const echoes = [];
  const outages = [];
  battle.onEvent(Echo, ({ players }) => echoes.push(players));
  session.on("suspended", (suspended) => outages.push(suspended));
  let sent = 0;
  const call = () => battle.call(0, Echo, { players: ++sent });
  for (let round = 0; round < 100; round++) {
    const calls = [call(), call(), session.profile()];
    // In some rounds the cut meets requests, in others answers.
    if (round % 3 > 0) await calls[0];
    calls.push(call());
    if (round % 3 > 1) await new Promise(setImmediate);
    cut();
    await Promise.all([...calls, call(), session.profile()]);
  }
  assert.deepEqual(echoes, Array.from({ length: sent }, (_, i) => i + 1));
  assert.deepEqual([session.stats.resumes, outages.length, outages.at(-1)], [100, 200, false]);
  assert.ok(session.stats.rttMs > 0 && Math.abs(session.serverTime() - Date.now()) < 10_000);
});

test("a file crosses a channel intact through cuts", async (t) => {
  const { Relayed, cut } = await relay(t);
  const session = await login(process.env.TEST_LOGIN, guest(newDeviceId()));
  // The fake Lobby's pass is the player's id.
  const link = await Link.open(session.hops[1].url, session.playerId, "unreachable", Relayed);
  t.after(() => link.close());
  const file = randomBytes(100 * 8192);
  const back = [];
  await new Promise((resolve, close) => {
    const chunk = ({ data }) => (back.push(data) === 100 ? resolve() : back.length % 20 === 0 && cut());
    link.receiver = { chunk, close };
    for (let at = 0; at < file.length; at += 8192) link.sendChunk(5, file.subarray(at, at + 8192), true);
    assert.throws(() => link.sendChunk(5, file, true), { code: "too_large" });
  });
  assert.ok(Buffer.concat(back).equals(file) && link.stats.resumes > 0);
});

/** Returns a socket class that does nothing by itself, and its instances. */
function scripted(t) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const sockets = [];
  class Scripted extends EventTarget {
    bufferedAmount = 0;
    sent = [];
    constructor() {
      super();
      sockets.push(this);
    }
    send(text) {
      if (!JSON.parse(text).ping) this.sent.push(JSON.parse(text));
    }
    close() {}
    fire(type, frame) {
      this.dispatchEvent(new MessageEvent(type, { data: JSON.stringify(frame) }));
    }
  }
  return { Scripted, sockets };
}

/** Lets a link take the input that it holds back. */
async function settle() {
  const { port1, port2 } = new MessageChannel();
  for (let turn = 0; turn < 3; turn++) {
    port2.postMessage(null);
    await once(port1, "message");
    await new Promise(setImmediate);
  }
  port1.close();
}

async function resumable(t) {
  const { Scripted, sockets } = scripted(t);
  const opening = Link.open("ws://scripted", "", "unreachable", Scripted);
  sockets[0].fire("open");
  sockets[0].fire("message", { welcome: { resume: "secret", graceMs: 30_000 } });
  await settle();
  return { link: await opening, sockets };
}

test("attempts to resume back off until the grace ends", async (t) => {
  const { link, sockets } = await resumable(t);
  let ms = 0;
  for (; !link.error; ms += 10) {
    sockets.at(-1).fire("close");
    t.mock.timers.tick(10);
  }
  assert.deepEqual([ms, link.error.code], [30_000, "connection_lost"]);
  assert.ok(sockets.length > 15 && sockets.length < 100, `${sockets.length} attempts`);
});

test("a full door is tried again, and a refusal ends the link by name", async (t) => {
  const { link, sockets } = await resumable(t);
  sockets[0].fire("close");
  for (const code of ["CODE_FULL", "CODE_RESUME_FAILED"]) {
    assert.equal(link.error, undefined);
    t.mock.timers.tick(2000);
    sockets.at(-1).fire("open");
    sockets.at(-1).fire("message", { close: { code } });
  }
  assert.equal(link.error.code, "resume_failed");
});

test("only the newest unreliable frame of a key is taken, or waits for a backed-up socket", async (t) => {
  const { link, sockets } = await resumable(t);
  const [socket] = sockets;
  const taken = [];
  link.receiver = { unreliable: (frame) => taken.push(frame.serial) };
  socket.bufferedAmount = 2 ** 20;
  for (const key of [1, 2, 1]) link.sendUnreliable(key, { report: {} });
  socket.bufferedAmount = 0;
  for (const [key, serial] of [[1, "3"], [1, "3"], [1, "1"], [2, "2"]]) socket.fire("message", { key, serial, delta: {} });
  assert.deepEqual(taken, ["3", "2"]);
  assert.deepEqual(socket.sent.slice(1).map((frame) => [frame.key, frame.serial]), [[2, "2"], [1, "3"]]);
});

function vectors(block) {
  const text = readFileSync(process.env.TEST_PROTOCOL, "utf8").split("```" + block + "\n")[1].split("```")[0];
  return [...text.matchAll(/^([→←]) (.*)\n((?: {2}.*\n)+)/gm)].map(([, arrow, json, hex]) => ({
    fromClient: arrow === "→",
    frame: JSON.parse(json),
    bytes: Buffer.from(hex.replace(/\s/g, ""), "hex"),
  }));
}

test("the SDK holds the documented conversation", async (t) => {
  const { Scripted, sockets } = scripted(t);
  const ended = Link.open("ws://scripted", "p", "unreachable", Scripted).then(
    (link) =>
      new Promise((close) => {
        const chunk = ({ channel, data }) => [true, false].forEach((reliable) => link.sendChunk(channel, data, reliable));
        link.receiver = { chunk, close };
        link.request({ type: "muster.v1.GetProfile", fields: {} });
      }),
  );
  const withoutZeros = (frame) => JSON.parse(JSON.stringify(frame, (_, v) => (v === 0 || v === "0" ? undefined : v)));
  for (const { fromClient, frame } of vectors("frames")) {
    if (frame.hello?.resume) {
      sockets.at(-1).fire("close");
      t.mock.timers.tick(50);
    }
    if (frame.hello) sockets.at(-1).fire("open");
    if (fromClient) assert.deepEqual(withoutZeros(sockets.at(-1).sent.shift()), frame);
    else sockets.at(-1).fire("message", frame);
    await settle();
  }
  assert.equal((await ended).code, "finished");
});

// The SDK sends no datagrams. This shows that the text is enough for another library of ciphers.
test("the documented datagrams open as the document says", () => {
  const opened = vectors("datagrams").map(({ fromClient, bytes }) => {
    const key = Buffer.alloc(32, fromClient ? 0x11 : 0x22);
    const cipher = createDecipheriv("chacha20-poly1305", key, bytes.subarray(4, 16), { authTagLength: 16 });
    cipher.setAAD(bytes.subarray(0, 16)).setAuthTag(bytes.subarray(-16));
    return Buffer.concat([cipher.update(bytes.subarray(16, -16)), cipher.final()]);
  });
  assert.deepEqual(opened.at(-1), vectors("frames").find(({ frame }) => frame.key).bytes.subarray(4));
});
