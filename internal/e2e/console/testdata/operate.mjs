// An operator looks at every view and acts on players and a worker. One player's name and chat are markup.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { admin, eventually } from "../../web/testdata/operator.mjs";
import { enter, signIn as play } from "../../web/testdata/players.mjs";
import { closed, confirm, row, sees, shoot, signIn, url, visit, withConsole } from "./page.mjs";

const markup = "<img src=x onerror=alert(1)>";
const chat = "</div><script>alert(2)</script><svg onload=alert(3)>";

async function seesAsText(page, text) {
  await sees(page, text);
  assert.equal(await page.locator("main, dialog, #toast").locator("img, script, [onload], [onerror]").count(), 0);
}

async function lookAround(page, { mallory, waiter }) {
  await visit(page, "Queues");
  await row(page, "arena").getByRole("link", { name: "arena" }).click();
  await row(page, waiter.playerId).getByRole("link", { name: "Why" }).click();
  await page.locator("#view .banner", { hasText: /^Ticket \S+: ./ }).waitFor();

  await visit(page, "Battles");
  await seesAsText(page, markup);
  await row(page, markup, "running", "2 / 2").getByRole("link").first().click();
  await seesAsText(page, markup);
  await sees(page, "arena.v1.Fighter");
  await row(page, "node.v1.Tick").waitFor();
  await page.locator("#tools").getByRole("link", { name: "Timeline" }).click();
  await row(page, "battle-", mallory.playerId).first().waitFor();

  await visit(page, "Actors");
  await page.getByRole("link", { name: "muster.chat" }).click();
  await eventually(async () => assert.equal(await page.locator("tbody tr").count(), 1));
  await row(page, "muster.chat").getByRole("link").first().click();
  await page.locator(".tree details").first().waitFor();
  await page.evaluate(() => document.querySelectorAll("details").forEach((branch) => (branch.open = true)));
  await seesAsText(page, chat);

  await page.goto(`${url}/#/actors/${encodeURIComponent(markup)}/x`);
  await sees(page, "This actor is not active");
  await seesAsText(page, markup);

  await visit(page, "Streams");
  await sees(page, "no stream apps");

  await page.setViewportSize({ width: 360, height: 720 });
  for (const view of ["nodes", "battles", "queues", "players", "actors", `players/${mallory.playerId.split("@")[0]}`, `actors/muster.player/${mallory.playerId}`]) {
    await page.goto(`${url}/#/${view}`);
    await page.reload();
    await page.locator("#view .card").first().waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, `${view} is wider than a phone`);
  }
  await page.setViewportSize({ width: 1280, height: 800 });
}

async function drainByKeyboard(page, battle) {
  const [{ node: worker }] = (await admin("GET", "/v1/battles")).battles;
  await visit(page, "Nodes");
  await page.getByRole("button", { name: `Drain ${worker}` }).focus();
  for (let i = 0; i < 2; i++) await page.waitForResponse(/v1\/history/); // an update must leave the focus where it is
  await page.keyboard.press("Enter");
  await page.getByRole("dialog", { name: `Drain ${worker}` }).waitFor();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await row(page, worker, "draining", "empty").waitFor();
  await shoot(page, "drained");
  assert.equal((await admin("GET", "/v1/nodes")).nodes.find((n) => n.id === worker).state, "draining");

  await visit(page, "Battles");
  await row(page, markup, "running").filter({ hasNotText: worker }).waitFor();
  const { tick } = battle;
  await eventually(() => assert.ok(battle.tick > tick));
}

async function openPlayer(page, search, name) {
  await visit(page, "Players");
  await page.getByRole("searchbox").fill(search);
  await page.keyboard.press("Enter");
  await eventually(async () => assert.equal(await page.locator("tbody tr").count(), 1));
  await seesAsText(page, name);
  await row(page, name, "online").getByRole("link", { name }).click();
}

async function actOnPlayers(t, page, { mallory, waiter }) {
  await visit(page, "Tasks");
  await page.getByRole("button", { name: "Announce" }).click();
  await confirm(page, "Send", { Text: chat });
  assert.equal((await waiter.hear("announcement")).text, chat);
  await closed(page);
  await seesAsText(page, chat);
  await page.getByRole("button", { name: "Mail a zone" }).click();
  await confirm(page, "Send", { Subject: "To all" });
  await mallory.hear("mail", (mail) => mail.subject === "To all");
  await closed(page);

  await openPlayer(page, "wEn", "Wen");
  await page.getByRole("button", { name: "Mail" }).click();
  await confirm(page, "Send", { Subject: "Sorry", Reward: "100 Coins" });
  await page.getByRole("dialog").getByRole("alert").getByText("Coins").waitFor(); // the server's refusal, with the rest still typed
  await confirm(page, "Send", { Reward: "100 coins" });
  assert.deepEqual((await waiter.hear("mail", (mail) => mail.subject === "Sorry")).reward, { coins: 100 });
  await closed(page);
  await page.getByRole("button", { name: "Silence" }).click();
  await confirm(page, "Silence");
  await sees(page, "Silenced until");
  await closed(page);
  await page.getByRole("button", { name: "Kick" }).click();
  await confirm(page, "Kick", { Reason: "cool off" });
  assert.equal((await waiter.hear("close")).code, "kicked");
  await closed(page);

  await openPlayer(page, "ONERROR", markup);
  await page.getByRole("button", { name: "Ban", exact: true }).click();
  await page.getByRole("dialog", { name: `Ban ${markup}` }).waitFor();
  await confirm(page, "Ban", { Reason: "cheating" });
  assert.equal((await mallory.hear("close")).code, "banned");
  await assert.rejects(play(t, markup, mallory.credential), { code: "banned", message: /cheating/ });
  await sees(page, "Banned until");
  await closed(page);
  await seesAsText(page, markup);
  await shoot(page, "banned");
  await page.getByRole("button", { name: "Unban" }).click();
  await confirm(page, "Unban");
  await eventually(() => play(t, markup, mallory.credential));
  await closed(page);

  await visit(page, "Audit");
  await row(page, "ban", "cheating", "Zoë").waitFor();
}

/** Another site, here a server of the test's own, can neither frame the console nor call the API. Nor can the console's own code parse markup. */
async function checkIsolation(t, browser) {
  const site = createServer((_, response) => response.setHeader("Content-Type", "text/html").end(`<iframe src="${url}"></iframe>`)).listen(0, "127.0.0.1");
  t.after(() => site.close());
  await once(site, "listening");
  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${site.address().port}`);
  assert.match(page.frames()[1].url(), /^chrome-error:/);
  const call = ([address, token]) => fetch(`${address}/v1/nodes`, { headers: { Authorization: `Bearer ${token}` } }).then(() => "answered", () => "refused");
  assert.equal(await page.evaluate(call, [url, process.env.TEST_TOKEN]), "refused");
  await page.goto(url);
  assert.equal(await page.evaluate(call, [url, process.env.TEST_TOKEN]), "answered");
  await assert.rejects(page.evaluate((text) => (document.body.innerHTML = text), markup), /TrustedHTML/);
  await page.close();
}

test("an operator's round", (t) => withConsole(async (page, browser) => {
  await signIn(page, "not-the-admin-token");
  await page.getByText("not this cluster's admin token").waitFor();
  await signIn(page);
  await visit(page, "Battles");
  await sees(page, "No battle is running");

  const [mallory, ada, waiter] = await Promise.all([markup, "Ada", "Wen"].map((name) => play(t, name)));
  await Promise.all([mallory.queue("duel"), ada.queue("duel"), waiter.queue("arena"), mallory.joinWorld()]);
  await mallory.say("world", chat);
  const [battle] = await Promise.all([enter(t, ada), enter(t, mallory)]);
  await seesAsText(page, markup); // with no click, since the view is live

  await lookAround(page, { mallory, waiter });
  await drainByKeyboard(page, battle);
  await actOnPlayers(t, page, { mallory, waiter });
  await checkIsolation(t, browser);

  await page.getByRole("button", { name: "Sign out" }).click();
  await page.reload();
  await page.getByLabel("Admin token").waitFor();
}));
