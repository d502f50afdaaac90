// A guest follows the host's link to the same instance, loses and regains input, and is removed.

import assert from "node:assert/strict";
import { click, moves, orange, screenshot, shows, url, withBrowser } from "./browser.mjs";

const playing = "body[data-state=playing] video.takes-input";

await withBrowser(async (context, browser) => {
  const host = await context.newPage();
  await host.goto(url);
  await host.waitForSelector(playing);
  await host.getByRole("button", { name: "Room 1/3" }).click();
  const invitation = await host.getByLabel("Invite others").inputValue();

  const guest = await (await browser.newContext()).newPage();
  await guest.goto(invitation);
  await guest.waitForSelector(playing);
  await click(guest, { x: 0.2, y: 0.3 });
  await shows(host, { x: 0.2, y: 0.3 }, orange);
  await guest.getByRole("button", { name: "Room 2/3" }).click();
  assert.equal(await guest.locator("#room").getByRole("button").count(), 0);
  await screenshot(host, "host");

  await host.getByRole("button", { name: "Take input" }).click();
  await guest.waitForSelector("body[data-state=playing] #watching");
  await moves(guest);
  assert.equal(await guest.locator("video.takes-input").count(), 0);
  await screenshot(guest, "guest");

  await host.getByRole("button", { name: "Give input" }).click();
  await guest.waitForSelector(playing);
  await click(guest, { x: 0.4, y: 0.6 });
  await shows(host, { x: 0.4, y: 0.6 }, orange);

  await host.getByRole("button", { name: "Remove" }).click();
  await guest.locator("body[data-state=ended] h1", { hasText: "You were removed" }).waitFor();
  await guest.goto(invitation);
  await guest.getByText("the host has removed you").waitFor();
  await host.getByRole("button", { name: "Room 1/3" }).waitFor();
  await host.getByRole("button", { name: "Leave" }).click();
  await host.locator("body[data-state=ended] h1", { hasText: "You have left" }).waitFor();
});
