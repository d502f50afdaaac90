// Plays the starter's page against its bot. The arguments are CHROMIUM PAGE_URL SCREENSHOT_FOLDER LAST_WORDS.
import assert from "node:assert/strict";
import { join } from "node:path";
import process from "node:process";
import { chromium } from "playwright-core";

const [executablePath, url, folder, lastWords] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
try {
  const page = await browser.newPage({ viewport: { width: 800, height: 680 } });
  const errors = [];
  page.setDefaultTimeout(90_000);
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(String(error)));
  await page.goto(url);
  // From inside the page, so that even a slow machine is quicker than the bot. It leaves the last coins to that.
  await page.evaluate(() => {
    let clicks = 0;
    new MutationObserver(() => {
      const coin = document.querySelector(".coin");
      if (coin && clicks++ < 3) coin.click();
    }).observe(document.getElementById("field"), { childList: true });
  });
  await page.getByText("Play a bot").click();
  await page.getByText(/[1-9] : /).waitFor();
  await page.screenshot({ path: join(folder, "starter.png") });
  await page.getByText(lastWords).waitFor();
  const [, mine, theirs] = (await page.textContent("#status")).match(/(\d) : (\d)/).map(Number);
  assert.equal(mine + theirs, 5);
  assert.match(await page.textContent("#status"), mine > theirs ? /^You win/ : /^You lose/);
  assert.deepEqual(errors, []);
} finally {
  await browser.close();
}
