// On one seat: a browser waits on the queue page and is taken in, and then a page on another
// origin, in a browser that blocks every cookie, queues behind it and plays.
// The URL is the entrance's, with the other origin's port after the #.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { moves, screenshot, url } from "../../../../battle/internal/fleet/testdata/browser.mjs";

const [entrance, port] = url.split("#");
const api = `${entrance}api/queue`;
const join = async () => (await fetch(api, { method: "POST" })).json();
const leave = (place) => fetch(`${api}/${place.token}`, { method: "DELETE" });

const shop = await build({
  bundle: true,
  write: false,
  format: "esm",
  stdin: {
    resolveDir: path.dirname(fileURLToPath(import.meta.url)),
    contents: `
      import { Config, PixelStreaming } from "@epicgames-ps/lib-pixelstreamingfrontend-ue5.7";
      const api = ${JSON.stringify(api)};
      let place = await (await fetch(api, { method: "POST" })).json();
      while (place.state === "waiting") {
        document.querySelector("p").textContent = "Number " + place.position;
        place = await (await fetch(api + "/" + place.token + "?wait=20&position=" + place.position)).json();
      }
      const config = new Config({ initialSettings: { ss: place.websocketUrl, StartVideoMuted: true } });
      new PixelStreaming(config, { videoElementParent: document.querySelector("div") }).connect();`,
  },
});
const server = createServer((request, response) => {
  const script = request.url === "/shop.js";
  response.setHeader("Content-Type", script ? "text/javascript" : "text/html");
  response.end(script ? shop.outputFiles[0].text : `<!doctype html><p></p><div></div><script type="module" src="/shop.js"></script>`);
}).listen(Number(port), "127.0.0.1");
await once(server, "listening");

const profiles = await mkdtemp(path.join(tmpdir(), "muster-chromium-"));
const browsers = [];

async function open(name, preferences) {
  await mkdir(path.join(profiles, name, "Default"), { recursive: true });
  await writeFile(path.join(profiles, name, "Default", "Preferences"), JSON.stringify(preferences));
  const context = await chromium.launchPersistentContext(path.join(profiles, name), {
    executablePath: process.argv[2],
    args: ["--allow-loopback-in-peer-connection", "--disable-features=WebRtcHideLocalIpsWithMdns", "--disable-gpu"],
    viewport: { width: 900, height: 560 },
  });
  browsers.push(context);
  context.setDefaultTimeout(45_000);
  return context.newPage();
}

try {
  const [seated, ahead] = [await join(), await join()];
  const visitor = await open("plain", {});
  await visitor.goto(`${entrance}?colour=red`);
  // The page has come back with its cookie once a newcomer would stand behind it.
  while (!(await (await fetch(entrance)).text()).includes('"position">3<')) await visitor.waitForTimeout(50);
  await screenshot(visitor, "queue");
  await leave(ahead);
  await visitor.locator(".ring", { hasText: "1" }).waitFor();

  const shopper = await open("strict", { profile: { default_content_setting_values: { cookies: 2 } } });
  await shopper.goto(entrance);
  await shopper.getByText("Allow cookies").waitFor();
  await shopper.goto(`http://localhost:${port}/`);
  assert.equal(await shopper.evaluate(() => ((document.cookie = "a=b"), document.cookie)), "");
  await shopper.getByText("Number 2").waitFor();

  await leave(seated);
  await visitor.waitForSelector("body[data-state=playing]");
  assert.match(visitor.url(), /colour=red/);
  await shopper.getByText("Number 1").waitFor();
  await visitor.goto(`${entrance}?roomId=over`);
  await screenshot(visitor, "notice");
  await moves(shopper);
} finally {
  await Promise.all(browsers.map((browser) => browser.close()));
  await rm(profiles, { recursive: true, force: true, maxRetries: 5 });
  server.close();
}
