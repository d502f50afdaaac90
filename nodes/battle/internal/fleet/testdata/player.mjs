// The built-in page plays the stand-in, and a click and a key change the picture.

import { assertClick, click, green, lamp, moves, night, orange, screenshot, shows, slate, url, withBrowser } from "./browser.mjs";

await withBrowser(async (context) => {
  const page = await context.newPage();
  await page.goto(url);
  await page.waitForSelector("body[data-state=playing] video.takes-input");
  await moves(page);

  const point = { x: 0.3, y: 0.3 };
  await shows(page, point, night);
  await shows(page, lamp, slate);
  await click(page, point);
  await shows(page, point, orange);
  assertClick(JSON.parse(await page.locator("#response", { hasText: "MouseUp" }).textContent()), point);
  await page.keyboard.press("m");
  await shows(page, lamp, green);
  await page.locator("#response", { hasText: '{"input":"KeyUp","key":77}' }).waitFor();
  await screenshot(page, "player");
});
