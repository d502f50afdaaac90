// Signs in to a `muster dev` of the arena, edits its table of weapons, and plays on the new version.
// Usage: node --experimental-websocket update.mjs LOGIN_URL TABLE_FILE SERVER_ONLY_TEXT
import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import process from "node:process";
import { setTimeout } from "node:timers/promises";
import { guest, login, messageType, newDeviceId } from "../dist/index.js";

const [address, file, serverOnly] = process.argv.slice(2);
const weapons = { table: "weapons" };
const Fighter = messageType("arena.v1.Fighter", { x: 0 });
const Bullet = messageType("arena.v1.Bullet", { speedX: 0, speedY: 0 });
const Shoot = messageType("arena.v1.Shoot", { aim: 0 });

const kept = new Map();
// The second version is slow: it comes only once the battle's link has answered the server, as one that is held up would not.
let sent = 0;
class Socket extends globalThis.WebSocket {
  send(data) {
    if (data.includes(`"pong"`) && this.url === battleUrl) sent++;
    super.send(data);
  }
}
let battleUrl;
async function get(digest) {
  for (const before = sent; kept.size > 0 && sent === before; ) await setTimeout(20);
  return kept.get(digest);
}
const contentCache = { get, put: async (digest, packed) => void kept.set(digest, packed) };
const signIn = (options) => login(address, guest(newDeviceId()), { build: 2, ...options });
const speedIn = ({ content }) => content.row(weapons, "rifle").bullet_speed;

await assert.rejects(signIn({ build: 1 }), { code: "version_mismatch" });
const [host, other] = [await signIn({ contentCache, WebSocket: Socket }), await signIn()];
assert.deepEqual(host.content.rows(weapons), [{ id: "rifle", name: "Rifle", damage: 1, interval_ms: 50, bullet_speed: 11 }]);
assert.deepEqual(host.content.map("field").layers.map((layer) => layer.name), ["walls", "supplies"]);

await writeFile(file, (await readFile(file, "utf8")).replace(",11,", ",2,"));
// Only this battle may fetch the new version, so it is waited for without a sign-in.
let battle;
do {
  battle?.close();
  await setTimeout(200);
  const room = await host.openRoom("duel");
  await other.joinRoom(room.roomId);
  await other.setReady(true);
  await host.startRoom();
  const places = [await host.assignment(), await other.assignment()];
  battleUrl = places[0].battle.websocketUrl;
  battle = await host.join(places[0]);
  const second = await other.join(places[1]);
  if (speedIn(battle) === 2) break;
  second.close();
  await battle.result;
} while (speedIn(battle) !== 2);
assert.equal(speedIn(host), 11);

// What came during the download was held back, and is not lost.
await new Promise((resolve) => battle.on("tick", (tick) => tick > 0 && resolve()));
const flown = new Promise((resolve) => battle.onChange(Bullet, ({ state }) => resolve(Math.round(Math.hypot(state.speedX, state.speedY)))));
await battle.call(battle.entities(Fighter).find((f) => f.owner === battle.playerId).id, Shoot, { aim: 1.5 });
assert.equal(await flown, 2);

assert.equal(kept.size, 2);
for (const packed of kept.values()) assert.ok(!new TextDecoder().decode(packed).includes(serverOnly));
process.stdout.write("updated\n", () => process.exit(0));
