// Epic's frontend library of the version in ARGUMENT, given only the query of a seat's
// page, decodes the stand-in and sees its click arrive. Without a pass it is told why.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { argument, assertClick, click, eventually, moves, night, orange, screenshot, shows, takeSeat, withBrowser } from "./browser.mjs";

const bundle = await build({
  bundle: true,
  write: false,
  stdin: {
    resolveDir: path.dirname(fileURLToPath(import.meta.url)),
    contents: `
      import { Config, PixelStreaming } from "@epicgames-ps/lib-pixelstreamingfrontend-ue${argument}";
      const config = new Config({ useUrlParams: true, initialSettings: { StartVideoMuted: true, HoveringMouse: true } });
      window.stream = new PixelStreaming(config, { videoElementParent: document.querySelector("div") });
      window.responses = [];
      stream.addResponseEventListener("test", (text) => {
        responses.push(JSON.parse(text));
        document.querySelector("pre").textContent = text;
      });
      stream.addEventListener("dataChannelOpen", () => (window.channelOpen = true));
      stream.addEventListener("webRtcDisconnected", (e) => (window.disconnected = e.data));`,
  },
});

const html = `<!doctype html><meta charset="utf-8"><body style="margin:0;background:#000;color:#fff">
  <main style="position:relative;height:660px"><div></div></main><pre></pre><script src="/epic.js"></script>`;
const server = createServer((request, response) => {
  const script = request.url === "/epic.js";
  response.setHeader("Content-Type", script ? "text/javascript" : "text/html");
  response.end(script ? bundle.outputFiles[0].text : html);
}).listen(0, "127.0.0.1");
await once(server, "listening");
const home = `http://127.0.0.1:${server.address().port}/`;

try {
  await withBrowser(async (context) => {
    const page = await context.newPage();
    // A first load warms the browser up, so that the seat does not lapse meanwhile.
    await page.goto(home);
    const seat = await takeSeat();
    await page.goto(home + seat.search);
    await page.evaluate("stream.connect()");
    await page.waitForFunction("window.channelOpen");
    await moves(page);

    const point = { x: 0.6, y: 0.7 };
    await shows(page, point, night);
    await click(page, point);
    await shows(page, point, orange);
    await eventually(async () => {
      assertClick(await page.evaluate("responses.find((r) => r.input === 'MouseDown')"), point);
    });
    await screenshot(page, `epic-${argument}`);

    const [door] = seat.searchParams.get("ss").split("?");
    await page.goto(`${home}?ss=${encodeURIComponent(door)}`);
    await page.evaluate("stream.connect()");
    const refusal = await (await page.waitForFunction("window.disconnected")).jsonValue();
    assert.match(refusal.eventString, /pass_invalid: /);
    // The library offers a click exactly when it has decided not to redial.
    assert.equal(refusal.allowClickToReconnect ?? refusal.showActionOrErrorOnDisconnect, true);
  });
} finally {
  server.close();
}
