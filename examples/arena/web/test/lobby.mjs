// Two players, one on a phone, use everything around the battle on the arena's page.
// Usage: node lobby.mjs CHROMIUM PAGE_URL SCREENSHOT_FOLDER, with TEST_ADMIN and TEST_TOKEN set. Duels need a ready check.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { eventually, operate } from "../../../../internal/e2e/web/testdata/operator.mjs";
import { shoot, withPages } from "./page.mjs";

const markup = "<img src=x onerror=a()>";
const arabic = "ليلى";
const secret = "correct horse";

const shows = (page, selector, ...texts) => eventually(async () => assert.deepEqual(await page.locator(selector).allTextContents(), texts));
const press = (page, within, label) => page.click(`${within} button:text-is("${label}")`);

async function menu(page, within, label) {
  await page.click(`${within} button.name`);
  await press(page, "#person", label);
}

async function say(page, chat, text) {
  await page.click(`#chat-tabs .${chat}`);
  await page.fill("#say", text);
  await page.click("#send");
  await shows(page, "#lines li:last-child .said", text);
}

/** Also checks that no text has become markup, or made the page wider than its window. */
async function look(page, title) {
  await shoot(page, title);
  assert.equal(await page.locator("img[src=x]").count(), 0, `markup in ${title}`);
  const wide = await page.evaluate(() => [...document.querySelectorAll("html, main, nav, #panels, aside")].filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.id || e.tagName));
  assert.deepEqual(wide, [], `too wide in ${title}`);
}

await withPages([{ width: 1280, height: 800 }, { width: 375, height: 740 }], async (desk, phone) => {
  await desk.fill("#guest-name", markup);
  await desk.click("#guest");
  await phone.fill("#account-name", arabic);
  await phone.fill("#password", secret);
  await look(phone, "phone-sign-in");
  await phone.click("#register");
  for (const page of [desk, phone]) await page.waitForSelector("#regions:has-text('local')");
  const ids = [await desk.textContent("#own-id"), await phone.textContent("#own-id")];

  await socialise(desk, phone);
  await useRoom(desk, phone);
  await queueAndReload(desk, phone);
  await spend(desk, phone, ids);
  await manageAccounts(desk, phone, ids);
});

async function socialise(desk, phone) {
  await phone.click("#tab-social");
  await say(phone, "world", "مرحبا بالجميع!");
  await menu(desk, "#lines", "Add friend");
  await press(phone, "#toasts", "Accept");
  await shows(desk, "#friends .small", "online");
  await say(desk, "world", `你好 ${markup}`);
  await shows(phone, "#lines .said", "مرحبا بالجميع!", `你好 ${markup}`);
  await menu(phone, "#friends", "Mute");
  await shows(phone, "#lines .said", "مرحبا بالجميع!");
  await menu(phone, "#friends", "Unmute");

  await menu(desk, "#friends", "Message");
  await say(desk, "direct", "w".repeat(200));
  await phone.click("#chat-tabs .direct.unread");
  await shows(phone, "#lines .said", "w".repeat(200));

  await menu(desk, "#friends", "Invite to party");
  await press(phone, "#toasts", "Join");
  await say(phone, "party", "in");
  await desk.click("#chat-tabs .party.unread");
  await shows(desk, "#lines .said", "in");
  await menu(desk, "#party", "Make leader");
  await shows(phone, "#party li", markup, `${arabic} leader`);
  for (const page of [desk, phone]) await page.click("#chat-tabs .world");
  await look(desk, "lobby");
  await look(phone, "phone-social");
  await desk.click("#leave-party");
  await shows(phone, "#party li", `${arabic} leader`);
  await phone.click("#leave-party");
}

async function useRoom(desk, phone) {
  await desk.click("#room-options summary");
  await desk.fill("#new-title", markup);
  await desk.fill("#new-password", "芝麻");
  await desk.click("#open-room-arena");
  await phone.click("#tab-play");
  await press(phone, "#rooms", "Password…");
  await phone.fill("#join-password", "芝麻");
  await look(phone, "phone-lobby");
  await phone.click("#join-room");
  await phone.click("#room-ready");
  await shows(desk, "#room-members .small", "host", "ready");
  await say(desk, "room", "welcome");
  await look(desk, "room");
  await menu(desk, "#room-members", "Kick from room");
  await phone.waitForSelector("#error:has-text('out of the room')");
  await desk.click("#leave-room");
}

async function queueAndReload(desk, phone) {
  for (const page of [desk, phone]) await page.click("#join-queue-duel");
  await desk.click("#accept-match");
  await shows(phone, "#accepted", "1 of 2");
  await look(phone, "phone-ready-check");
  await phone.click("#accept-match");
  await desk.waitForSelector("#canvas[data-running=true]");
  const battle = await desk.textContent("#hop-battle .id");
  await desk.reload();
  await desk.waitForSelector("#canvas[data-running=true][data-x]:not([data-x=undefined])");
  await shows(desk, "#hop-battle .id", battle);
  await walkByTouch(phone);
  await look(phone, "phone-battle");
  await phone.click("#leave-battle");
  await shows(desk, "#result-title", "Victory");
  await eventually(async () => assert.match(await desk.textContent("#reward"), /^\+25 coins, \+\d+ rating$/));
  await shows(desk, "#ratings dt", "duel rating");
  await look(desk, "rated");

  await phone.click("#join-queue-duel");
  await eventually(async () => assert.match(await phone.textContent("#estimate"), /^\d+:\d\d$/));
  await phone.click("#leave-queue");
}

async function walkByTouch(phone) {
  const y = async () => Number(await phone.getAttribute("#canvas", "data-y"));
  const start = await eventually(async () => (await y()) || assert.fail("the fighter has not appeared"));
  const pad = await phone.locator("#stick").boundingBox();
  const screen = await phone.context().newCDPSession(phone);
  await screen.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [{ x: pad.x + pad.width / 2, y: pad.y + 15 }] });
  await eventually(async () => assert.ok((await y()) < start - 1));
  await screen.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
}

async function spend(desk, phone, ids) {
  await operate({ announce: { text: markup } });
  await shows(desk, "#toasts p:has-text('Announcement') bdi", markup);
  await operate({ mail: { players: ids, subject: markup, text: `شكرا 谢谢 ${markup}`, reward: { coins: 5 } } });
  await press(desk, "#toasts", "Read");
  await look(desk, "mail");
  await press(desk, "#inbox", "Claim +5 coins");
  await press(desk, "#inbox", "Delete");
  await desk.click("#toasts [aria-label=Dismiss]");
  await desk.click("#tab-shop");
  await desk.click("#bonus");
  await shows(desk, "#coins", "80");
  await press(desk, "#paint-violet", "60 coins");
  await shows(desk, "#ledger .amount", "-60 coins", "+50 coins", "+5 coins", "+25 coins");
  await look(desk, "shop");
  await phone.click("#tab-shop");
  await press(phone, "#paint-gold", "150 coins");
  await phone.waitForSelector("#error:has-text('the wallet has 10')");
  await look(phone, "phone-shop");

  await operate({ rollover: { board: "wins" } });
  await eventually(async () => {
    await desk.click("#tab-ranks");
    await desk.selectOption("#board", "wins");
    assert.equal(await desk.locator("#season option").count(), 2);
  });
  await desk.selectOption("#season", "1");
  await shows(desk, "#ranking td", "1", markup, "1");
  await look(desk, "ranks");
}

async function manageAccounts(desk, phone, ids) {
  await desk.click("#tab-account");
  await desk.fill("#link-name", "小明");
  await desk.fill("#link-password", secret);
  await look(desk, "account");
  await desk.click("#link");
  await shows(desk, "#account-title", "小明");
  await desk.click("#sign-out");
  await desk.fill("#account-name", "小明");
  await desk.fill("#password", secret);
  await desk.click("#password-sign-in");
  await shows(desk, "#player-name", "小明");
  await shows(desk, "#coins", "20");

  await phone.click("#tab-account");
  const [file] = await Promise.all([phone.waitForEvent("download"), phone.click("#export")]);
  const { profile } = JSON.parse(await readFile(await file.path(), "utf8"));
  assert.deepEqual([profile.playerId, profile.name], [ids[1], arabic]);
  await shows(desk, "#friends bdi", arabic);
  phone.once("dialog", (dialog) => dialog.accept());
  await phone.click("#delete-account");
  await phone.waitForSelector("#sign-in");
  await shows(desk, "#friends li");
}
