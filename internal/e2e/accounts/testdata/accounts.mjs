// Accounts and zones through the TypeScript SDK. Its argument is Login's address.
import assert from "node:assert/strict";
import * as muster from "./sdk/index.js";

const address = process.argv[2];
const secret = "correct horse";

async function visit(credential, options) {
  const session = await muster.login(address, credential, options);
  session.close();
  return session;
}

const zones = await muster.zones(address);
assert.equal(zones[0].state, "open");
assert.ok(zones[0].capacity > 0);
assert.deepEqual(
  zones.find((zone) => zone.name === "next"),
  { name: "next", state: "maintenance", players: 0, capacity: 0, message: "Opens on Friday" },
);
const guest = muster.guest(muster.newDeviceId());
await assert.rejects(visit(guest, { zone: "next" }), { code: "maintenance", message: "Opens on Friday" });

const { playerId, token: first } = await visit(guest);
assert.ok(first.expiresUnixMs > Date.now());
await muster.linkAccount(address, first.token, muster.register("Иван", secret));
const linked = await muster.linkAccount(address, first.token, muster.external("studio", "signed:Ivan"));
assert.deepEqual([linked.name, linked.methods, linked.zones], ["Иван", ["guest", "password", "studio"], [zones[0].name]]);
assert.deepEqual(await muster.account(address, first.token), linked);
await assert.rejects(muster.linkAccount(address, first.token, guest), { code: "invalid" });
for (const way of [muster.password("иВАН", secret), muster.external("studio", "signed:Ivan"), muster.fromToken(first.token)]) {
  assert.equal((await visit(way)).playerId, playerId);
}

const refreshed = await muster.refreshToken(address, first.token);
await muster.signOut(address, refreshed.token);
await assert.rejects(visit(muster.fromToken(first.token)), { code: "token_invalid" });

const session = await muster.login(address, guest);
const closed = new Promise((resolve) => session.on("close", resolve));
await muster.signOutEverywhere(address, session.token.token);
assert.equal((await closed).code, "token_invalid");

for (let i = 0; i < 5; i++) await assert.rejects(visit(muster.password("Иван", "wrong")), { code: "wrong_password" });
await assert.rejects(visit(muster.password("Иван", secret)), (error) => error.code === "rate_limited" && error.retryAfterMs > 0);
