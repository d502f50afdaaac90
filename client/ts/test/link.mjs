// The link against a scripted socket, on a mocked clock.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Link } from "../dist/link.js";

async function open(t) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  let socket;
  class Scripted extends EventTarget {
    bufferedAmount = 0;
    sent = [];
    constructor() {
      super();
      socket = this;
    }
    send(text) {
      this.sent.push(JSON.parse(text));
    }
    close() {}
    receive(frame) {
      this.dispatchEvent(new MessageEvent("message", { data: JSON.stringify(frame) }));
    }
  }
  const opening = Link.open("ws://scripted", "", "unreachable", Scripted);
  socket.dispatchEvent(new Event("open"));
  socket.receive({ welcome: { heartbeatMs: 1000 } });
  const link = await opening;
  // The link holds its input until a later task.
  socket.receive({ seq: "1", event: { "@type": "/first" } });
  await new Promise((event) => (link.receiver = { event, close() {} }));
  return { link, socket };
}

test("a Ping is answered even if no timer ever fires", async (t) => {
  const { socket } = await open(t);
  socket.receive({ ping: { token: "7" } });
  assert.deepEqual(socket.sent.at(-1), { pong: { token: "7" }, ack: "1" });
});

test("heartbeats keep a link open until the server falls silent", async (t) => {
  const { link, socket } = await open(t);
  for (let beat = 1; beat <= 10; beat++) {
    t.mock.timers.tick(1000);
    assert.equal(socket.sent.filter((frame) => frame.ping).length, beat);
    socket.receive({ pong: {} });
  }
  for (let beat = 0; beat < 4; beat++) {
    assert.equal(link.error, undefined);
    t.mock.timers.tick(1000);
  }
  assert.equal(link.error.code, "timed_out");
});

for (const [name, frame] of Object.entries({
  "a gap in the numbers": { seq: "3", delta: {} },
  "an ack of nothing sent": { ack: "1", pong: {} },
  "a frame that is no object": null,
})) {
  test(`${name} closes the link and tells the server`, async (t) => {
    const { link, socket } = await open(t);
    socket.receive(frame);
    assert.equal(link.error.code, "bad_frame");
    assert.equal(socket.sent.at(-1).close.code, "CODE_BAD_FRAME");
  });
}

test("what waits to be sent is bounded, and a broken socket fails what is unanswered", async (t) => {
  const { link, socket } = await open(t);
  const message = { type: "a.B", fields: {} };
  const unanswered = link.request(message);
  const large = { type: "a.B", fields: { text: "x".repeat(60_000) } };
  for (let i = 0; i < 9; i++) link.send(large, 0);
  await assert.rejects(link.request(message), { code: "rate_limited" });
  socket.dispatchEvent(new Event("close"));
  await assert.rejects(unanswered, { code: "connection_lost" });
});
