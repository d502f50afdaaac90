// Plays a duel against a bot on the arena's page, with real key and mouse events.
// Usage: node duel.mjs CHROMIUM PAGE_URL SCREENSHOT_FOLDER
import assert from "node:assert/strict";
import { shoot, withPages } from "./page.mjs";

const name = "<img src=x onerror=a()>";
await withPages([{ width: 1280, height: 800 }], duel);

async function duel(page) {
  const noMarkup = async () => assert.equal(await page.locator("img[src=x]").count(), 0, "a name became markup");

  await page.fill("#guest-name", name);
  await shoot(page, "sign-in");

  // The battle may last only seconds, so the page itself notes what the HUD showed.
  await page.evaluate(() => {
    const { document, MutationObserver } = globalThis;
    const { dataset } = document.getElementById("canvas");
    const shown = (globalThis.shown = []);
    new MutationObserver(() => {
      if (dataset.running === "true") shown.push({ y: Number(dataset.y), ammo: Number(document.getElementById("ammo").textContent) });
    }).observe(document.getElementById("canvas"), { attributes: true });
  });
  await page.click("#guest-duel");
  await page.waitForSelector("#canvas", { state: "visible" });
  await page.keyboard.down("KeyW");
  await page.mouse.move(640, 300);
  await page.mouse.down();
  await page.waitForFunction(() => globalThis.shown.some((now) => now.y < globalThis.shown[0].y - 2), null, { polling: 50 });
  await page.keyboard.up("KeyW");
  await page.waitForFunction(() => globalThis.shown.some((now) => now.ammo < globalThis.shown[0].ammo), null, { polling: 50 });
  await page.keyboard.press("KeyN");
  await page.waitForFunction(() => /RTT \d+ ms[^]*Fighter[^]*Step/.test(globalThis.document.getElementById("network").textContent), null, { polling: 50 });
  await shoot(page, "battle");
  await page.mouse.up();

  assert.deepEqual(await page.locator("#hops .taken b").allTextContents(), ["Login", "Lobby", "Battle"]);
  assert.equal(new Set(await page.locator("#hops .node").allTextContents()).size, 3, "three nodes");
  for (const address of await page.locator("#hops .address").allTextContents()) assert.match(address, /.:\d+$/);
  assert.match(await page.textContent("#hop-lobby .id"), /^SessionId \S+$/);
  const [, battleId] = /^BattleId (\S+)$/.exec(await page.textContent("#hop-battle .id"));

  await page.waitForSelector("#result", { timeout: 120_000 });
  const winner = await page.textContent("#result-winner");
  const players = await page.locator("#standings bdi").allTextContents();
  assert.equal(players.length, 2);
  assert.ok(players.includes(name), `the standings ${players} lack the player`);
  assert.equal(winner, players[0], "the result names the winner");
  assert.equal(await page.textContent("#result-title"), winner === name ? "Victory" : "Defeat");
  const saved = page.locator(`#recent li[data-battle-id="${battleId}"] .winner`);
  assert.equal(await saved.textContent(), winner);
  await page.waitForSelector(`#reward:text-is("${winner === name ? "+25" : "+10"} coins")`);
  await noMarkup();
  await shoot(page, "result");

  await page.reload();
  await page.waitForSelector("#lobby");
  assert.equal(await saved.textContent(), winner, "the result is there after a reload");
  assert.equal(await page.textContent("#played"), "1");
  assert.equal(await page.textContent("#player-name"), name);
  await noMarkup();
}
