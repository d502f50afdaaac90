// Predicts, interpolates, travels and watches in the game "caves" of internal/e2e.
// Usage: node --experimental-websocket travel.mjs LOGIN_URL
import assert from "node:assert/strict";
import process from "node:process";
import { guest, login, messageType, newDeviceId } from "../dist/index.js";
import { History } from "../dist/interpolation.js";

const Walker = messageType("switch.v1.Walker", { x: 0 });
const Walk = messageType("switch.v1.Walk", { x: 0 });
const Go = messageType("google.protobuf.StringValue", { value: "" });

let blocked = false;
class Socket extends globalThis.WebSocket {
  constructor(url, subprotocol) {
    if (blocked) throw new Error("blocked");
    super(url, subprotocol);
  }
}
const signIn = () => login(process.argv[2], guest(newDeviceId(), ""), { WebSocket: Socket });
const next = (battle, name, wanted = () => true) => new Promise((resolve) => battle.on(name, (value) => wanted(value) && resolve(value)));

const session = await signIn();
await session.openRoom("cave");
await session.startRoom();
const battle = await session.join(await session.assignment());
const changes = [];
battle.onChange(Walker, ({ kind, state }) => changes.push(`${kind} ${state.x}`));
const me = () => battle.entities(Walker)[0];
const predicted = () => battle.predicted(Walker, me().id, (walker, input) => (walker.x += input.fields.x)).x;
await next(battle, "tick");

for (const x of [1, 50, 1]) battle.input(me().id, Walk, { x });
assert.equal(predicted(), 52);
assert.equal((await next(battle, "refusal")).reason, "too_fast");
assert.equal(predicted(), 2);

const home = battle.id;
blocked = true;
battle.send(0, Go, { value: "mode:cave" });
await next(battle, "event", ({ fields }) => fields.code === "CODE_UNAVAILABLE");
blocked = false;
await battle.call(me().id, Walk, { x: 1 });
assert.deepEqual([battle.id, me().state.x], [home, 3]);

battle.send(0, Go, { value: "mode:cave" });
await next(battle, "change", ({ kind }) => kind === "spawned");
assert.notEqual(battle.id, home);
assert.deepEqual(changes.slice(-3), ["changed 3", "removed 3", "spawned 3"]);

const visitor = await signIn();
const watched = await visitor.watch(battle.id);
battle.input(me().id, Walk, { x: 1 });
await next(watched, "change", ({ now }) => now.fields.x === 4);
assert.ok(watched.spectator);
for (const open of [watched, visitor, battle, session]) open.close();

// Ticks 10 and 12 arrive on time and 11 is lost; the picture runs two ticks behind.
const history = new History(20);
for (const tick of [10, 12]) history.record(tick, [{ kind: "changed", now: { id: 1, fields: { tick } } }], 50 * tick);
assert.deepEqual(history.between(1, history.shown(625)), { from: { tick: 10 }, to: { tick: 12 }, share: 0.25 });
