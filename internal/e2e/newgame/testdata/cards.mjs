// Uses the page of examples/cards. The arguments are CHROMIUM PAGE_URL SCREENSHOT_FOLDER.
import assert from "node:assert/strict";
import { join } from "node:path";
import process from "node:process";
import { chromium } from "playwright-core";

const [executablePath, url, folder] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const errors = [];

async function open() {
  const page = await browser.newPage({ viewport: { width: 800, height: 950 } });
  page.setDefaultTimeout(90_000);
  page.on("pageerror", (error) => errors.push(String(error)));
  await page.goto(url);
  return page;
}

async function meet(page) {
  const other = await open();
  await Promise.all([page, other].map((p) => p.click("#person")));
  await Promise.all([page, other].map((p) => p.waitForSelector("#theirs .card >> nth=4")));
  return other;
}

try {
  const ada = await open();
  for (const [name, answer] of [["<img src=x>", "letters, digits"], [" Night  Owls", "Night Owls. Wins: 0"]]) {
    await ada.fill("#name", name);
    await ada.click("#join button");
    await ada.getByText(answer).waitFor();
  }
  await (await meet(ada)).close();
  await ada.getByText("Night Owls. Wins: 1").waitFor();
  await ada.click("text=Ruby: 10 gold");
  await ada.getByText("Ruby: in use").waitFor();

  const bob = await meet(ada);
  assert.equal(await bob.locator("#theirs .card").first().evaluate((card) => card.style.background), "rgb(164, 36, 59)");
  await Promise.any([ada, bob].map((page) => page.click("#mine button:enabled")));
  await bob.waitForSelector("#led .card, #last .card");
  await bob.screenshot({ path: join(folder, "cards.png") });
  assert.deepEqual(errors, []);
} finally {
  await browser.close();
}
