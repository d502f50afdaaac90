// examples/epic-frontend plays the stand-in, and sends it the seat's values.

import { moves, screenshot, url, withBrowser } from "./browser.mjs";

await withBrowser(async (context) => {
  const page = await context.newPage();
  await page.goto(url);
  await page.locator("#response", { hasText: /UIInteraction.*car.*gt/ }).waitFor();
  await moves(page);
  await screenshot(page, "example");
});
