// Opens the arena's page for tests. Their arguments are CHROMIUM PAGE_URL SCREENSHOT_FOLDER.
import assert from "node:assert/strict";
import { join } from "node:path";
import process from "node:process";
import { chromium } from "playwright-core";

const [executablePath, url, folder] = process.argv.slice(2);
assert.ok(folder, "the arguments are CHROMIUM PAGE_URL SCREENSHOT_FOLDER");

export function shoot(page, title) {
  return page.screenshot({ path: join(folder, `arena-${title}.png`) });
}

/** Runs the test with a page for each viewport, which share no storage. A narrow one has a touch screen. No console may show an error. */
export async function withPages(viewports, test) {
  const browser = await chromium.launch({ executablePath });
  const pages = [];
  const errors = [];
  try {
    for (const viewport of viewports) {
      const page = await browser.newPage({ viewport, hasTouch: viewport.width < 500, reducedMotion: "reduce" });
      page.setDefaultTimeout(60_000);
      page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
      page.on("pageerror", (error) => errors.push(String(error)));
      pages.push(page);
      await page.goto(url);
      await page.waitForSelector("#zones input:checked");
    }
    await test(...pages);
    assert.deepEqual(errors, [], "the console has errors");
  } catch (error) {
    const shown = await Promise.all(pages.map((page, i) => shoot(page, `failure-${i}`).then(() => page.textContent("#error-text"))));
    throw new Error(`the pages say ${JSON.stringify(shown)}; their consoles ${JSON.stringify(errors)}`, { cause: error });
  } finally {
    await browser.close();
  }
}
