// What the scripts here share. Each runs as
//
//   node SCRIPT CHROMIUM URL SCREENSHOT_FOLDER [ARGUMENT]
//
// where URL is a seat's player page, or an entrance that redirects to one. The
// app must be the stand-in. A script exits with 0 only if all its checks hold.

import assert from "node:assert/strict";
import path from "node:path";
import process from "node:process";
import { setTimeout } from "node:timers/promises";
import { chromium } from "playwright-core";

const [executablePath, url, screenshots, argument] = process.argv.slice(2);
assert(screenshots, "usage: node SCRIPT CHROMIUM URL SCREENSHOT_FOLDER");

const patienceMs = 45_000;

// The stand-in's colours, and a point on its key lamp.
export const night = [16, 24, 44];
export const slate = [34, 46, 74];
export const orange = [255, 140, 30];
export const green = [60, 210, 110];
export const lamp = { x: 0.98, y: 0.97 };

/** Runs test with a browser context, and fails on any exception in its pages. */
export async function withBrowser(test) {
  const browser = await chromium.launch({
    executablePath,
    args: ["--allow-loopback-in-peer-connection", "--disable-features=WebRtcHideLocalIpsWithMdns", "--disable-gpu"],
  });
  try {
    // Not the picture's shape, so that clicks must allow for black bars.
    const context = await browser.newContext({ viewport: { width: 1000, height: 720 }, hasTouch: true });
    context.setDefaultTimeout(patienceMs);
    const errors = [];
    context.on("weberror", (e) => errors.push(e.error()));
    await test(context, browser);
    assert.deepEqual(errors, []);
  } finally {
    await browser.close();
  }
}

/** Retries check until it stops throwing, and returns its result. */
export async function eventually(check) {
  for (const deadline = Date.now() + patienceMs; ; await setTimeout(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Returns the URL of a seat's page, asking again while the entrance has none. */
export async function takeSeat() {
  if (new URL(url).searchParams.has("ss")) return new URL(url);
  return eventually(async () => {
    const answer = await fetch(url, { redirect: "manual" });
    await answer.arrayBuffer();
    assert.equal(answer.status, 302);
    return new URL(answer.headers.get("location"));
  });
}

export { argument, url };

export function screenshot(page, name) {
  return page.screenshot({ path: path.join(screenshots, `stream-${name}.png`) });
}

/** Waits until the decoded picture has this colour at a point, given in fractions. */
export function shows(page, point, colour) {
  return eventually(async () => {
    const got = await page.locator("video").evaluate((video, { x, y }) => {
      const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
      canvas.drawImage(video, 0, 0);
      return [...canvas.getImageData(x * video.videoWidth, y * video.videoHeight, 1, 1).data];
    }, point);
    assert(got[3] === 255 && colour.every((want, i) => Math.abs(got[i] - want) <= 25), `${JSON.stringify(point)} is ${got}, want ${colour}`);
  });
}

/** Waits until ten different pictures have been decoded. */
export async function moves(page) {
  const seen = new Set();
  await eventually(async () => {
    seen.add(
      await page.locator("video").evaluate((video) => {
        const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
        canvas.drawImage(video, 0, 0);
        return canvas.getImageData(0, 0, video.videoWidth, video.videoHeight).data.reduce((hash, n) => (hash * 31 + n) | 0);
      }),
    );
    assert(seen.size >= 10, `only ${seen.size} different pictures`);
  });
}

/** Clicks a point of the picture, given in fractions. */
export async function click(page, point) {
  const at = await page.locator("video").evaluate((video, { x, y }) => {
    const box = video.getBoundingClientRect();
    const scale = Math.min(box.width / video.videoWidth, box.height / video.videoHeight);
    return [box.x + box.width / 2 + (x - 0.5) * video.videoWidth * scale, box.y + box.height / 2 + (y - 0.5) * video.videoHeight * scale];
  }, point);
  await page.mouse.click(...at);
}

/** Checks that the stand-in's Response reports a left click at this point. */
export function assertClick(response, point) {
  assert.equal(response.button, 0);
  assert(Math.hypot(response.x - point.x, response.y - point.y) < 0.01, `the click arrived as ${JSON.stringify(response)}`);
}
