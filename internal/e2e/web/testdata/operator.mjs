// An operator, and patience. The Go tests say where the admin API is.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

const patienceMs = 60_000;

/** Repeats check until it does not throw, and returns its value. */
export async function eventually(check) {
  for (const deadline = Date.now() + patienceMs; ; await sleep(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export async function admin(method, path, body) {
  const headers = { Authorization: `Bearer ${process.env.TEST_TOKEN}` };
  const response = await fetch(process.env.TEST_ADMIN + path, { headers, method, body: JSON.stringify(body) });
  const text = await response.text();
  assert.ok(response.ok, text);
  return JSON.parse(text);
}

/** Runs a task to its end. */
export async function operate(action) {
  const { id } = await admin("POST", "/v1/tasks", action);
  await eventually(async () => assert.equal((await admin("GET", `/v1/tasks/${id}`)).state, "done"));
}
