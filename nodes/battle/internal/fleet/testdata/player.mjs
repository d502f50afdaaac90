// The built-in page plays the stand-in, every kind of input reaches it, and the panel
// shows figures. ARGUMENT is what the panel must say of the connection.

import assert from "node:assert/strict";
import { argument, assertClick, click, eventually, green, lamp, moves, night, orange, screenshot, shows, slate, url, withBrowser } from "./browser.mjs";

await withBrowser(async (context) => {
  const page = await context.newPage();
  await page.goto(url);
  await page.waitForSelector("body[data-state=playing] video.takes-input");
  await page.locator("#response", { hasText: JSON.stringify('{"car":"<b>gt</b>"}').replaceAll("<", "\\u003c").replaceAll(">", "\\u003e") }).waitFor();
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

  await page.touchscreen.tap(750, 400);
  const tap = JSON.parse(await page.locator("#response", { hasText: "TouchEnd" }).textContent());
  assert(tap.finger === 0 && Math.abs(tap.x - 0.75) < 0.01, JSON.stringify(tap));

  await page.getByRole("button", { name: "Turn sound on" }).click();
  await page.locator("video").evaluate((video) => {
    const audio = new AudioContext();
    const analyser = audio.createAnalyser();
    audio.createMediaStreamSource(video.srcObject).connect(analyser);
    const wave = new Float32Array(analyser.fftSize);
    setInterval(() => {
      analyser.getFloatTimeDomainData(wave);
      window.heard ||= !video.muted && wave.some((level) => level > 0.01);
    }, 20);
  });
  await eventually(async () => {
    await click(page, point);
    assert(await page.evaluate("window.heard"), "no beep was heard");
  });

  await page.getByRole("button", { name: "Diagnostics" }).click();
  await page.getByLabel("Send a UIInteraction").fill("[1, 2]");
  await page.keyboard.press("Enter");
  await page.locator("#response", { hasText: '"text":"[1,2]"' }).waitFor();
  const figures = new RegExp(`Workerbattle-[a-z0-9]+Connection${argument}Bitrate[\\d.]+ Mbit/sResolution400 × 224Frame rate[1-9]\\d* fpsRound trip\\d+ msLoss[\\d.]+ %`);
  await page.locator("#figures", { hasText: figures }).waitFor();
  await screenshot(page, "player");
});
