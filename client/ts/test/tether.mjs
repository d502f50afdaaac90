// Signing in again, against a scripted Login on a mocked clock.
import assert from "node:assert/strict";
import { test } from "node:test";
import { MusterError } from "../dist/index.js";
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
