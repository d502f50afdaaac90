// Signing in again and finding a battle again, against scripted servers.
import assert from "node:assert/strict";
import { test } from "node:test";
import { MusterError } from "../dist/index.js";
import { Leg } from "../dist/leg.js";
import { Tether } from "../dist/tether.js";

test("signing in again waits for as long as it is told", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const refusals = [new MusterError("full", "", "", 20_000), new MusterError("banned", "")];
  const enter = () => Promise.reject(refusals.shift());
  const link = {};
  const tether = new Tether({ link, signedIn: { token: { token: "t" } } }, { patienceMs: 60_000, enter }, { suspended() {}, lost() {}, close() {} });
  const pass = (ms) => (t.mock.timers.tick(ms), new Promise(setImmediate));
  link.receiver.close(new MusterError("connection_lost", ""));
  await pass(5000);
  await pass(19_999);
  assert.equal(refusals.length, 1);
  await pass(5000);
  assert.equal(tether.error.code, "banned");
});

test("a pass that expired while the game loaded is replaced once", async () => {
  const shown = [];
  const follow = ({ pass }) => (shown.push(pass), Promise.reject(new MusterError("pass_expired", "")));
  const trail = { search: async () => ({ nodeId: "worker", pass: "new" }) };
  await assert.rejects(Leg.reach(follow, { nodeId: "worker", pass: "old" }, trail), { code: "pass_expired" });
  assert.deepEqual(shown, ["old", "new"]);
});
