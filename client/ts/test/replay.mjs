// Applies the traces on standard input, which the tests of game/battle write, and
// compares each step with what the Go client had.
import assert from "node:assert/strict";
import process from "node:process";
import { json } from "node:stream/consumers";
import { Mirror } from "../dist/mirror.js";

let count = 0;
for (const [i, { joined, steps }] of (await json(process.stdin)).entries()) {
  const mirror = new Mirror(joined.classes, joined.schemas);
  // Built from the changes that are told, so that a missing one shows too.
  const told = {};
  for (const { delta, reliable, report, has } of steps) {
    for (const { kind, now } of mirror.apply(delta, reliable) ?? []) {
      assert.equal(kind === "spawned", !(now.id in told));
      if (kind === "removed") delete told[now.id];
      else told[now.id] = { type: now.type, owner: now.owner, fields: now.fields };
    }
    assert.deepEqual({ trace: i, delta, has: told }, { trace: i, delta, has });
    assert.deepEqual(mirror.report(), { earlier: 0, reliable: 0, ...report });
    count++;
  }
}
assert.ok(count > 1000, `only ${count} deltas`);
process.stdout.write(`${count} deltas replayed\n`);
