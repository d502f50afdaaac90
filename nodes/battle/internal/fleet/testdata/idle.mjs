// A viewer who does nothing is warned, and then told why the stream ended.

import { screenshot, url, withBrowser } from "./browser.mjs";

await withBrowser(async (context) => {
  const page = await context.newPage();
  await page.goto(url);
  await page.locator("#warning", { hasText: "Still there?" }).waitFor();
  await screenshot(page, "idle");
  await page.locator("body[data-state=ended] #detail", { hasText: "left idle" }).waitFor();
});
