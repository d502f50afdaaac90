// The built-in page says why it stopped, and leads back to the entrance. URL must be
// an entrance, and reconnect_grace zero.

import { click, eventually, night, orange, screenshot, shows, takeSeat, withBrowser } from "./browser.mjs";

const point = { x: 0.7, y: 0.6 };

function says(page, state, text) {
  return page.locator(`body[data-state=${state}] h1`, { hasText: text }).waitFor();
}

await withBrowser(async (context) => {
  const [first, second] = [await context.newPage(), await context.newPage()];
  const seat = await takeSeat();
  await first.goto(seat.href);
  await first.waitForSelector("body[data-state=playing]");

  await second.goto(seat.href);
  await says(first, "ended", "moved to another window");
  await screenshot(first, "ended");
  await first.getByRole("button", { name: "Reconnect" }).click();
  await says(second, "ended", "moved to another window");
  await first.waitForSelector("body[data-state=playing] video.takes-input");
  await click(first, point);
  await shows(first, point, orange);

  await first.close();
  await eventually(async () => {
    // The grace is zero, so the seat goes as soon as the worker sees its socket close.
    await second.goto("about:blank");
    await second.goto(seat.href);
    await second.waitForSelector("body[data-state=refused]", { timeout: 5000 });
  });
  await says(second, "refused", "Your seat has lapsed");
  await screenshot(second, "refused");
  await second.getByRole("link", { name: "Get a new seat" }).click();
  await second.waitForSelector("body[data-state=playing]");
  await shows(second, point, night);

  await second.goto(new URL("?entrance=javascript:0", seat).href);
  await says(second, "refused", "does not open a stream");
  await second.waitForSelector("#back", { state: "hidden" });
});
