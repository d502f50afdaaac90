// The built-in page gives up on a video that finds no route, as behind a firewall.

import { url, withBrowser } from "./browser.mjs";

await withBrowser(async (context) => {
  const page = await context.newPage();
  await page.clock.install();
  await page.addInitScript(() => {
    window.RTCPeerConnection = class extends window.RTCPeerConnection {
      constructor() {
        super({ iceTransportPolicy: "relay" }); // and no relay
      }
    };
  });
  await page.goto(url);
  await page.getByText("Waiting for the first picture").waitFor();
  await page.clock.fastForward(20_000);
  await page.getByText("found no route").waitFor();
});
