// A player page on Epic's frontend library. The library finds its seat by itself, in the
// `ss` of the page's URL.

import { Config, PixelStreaming } from "@epicgames-ps/lib-pixelstreamingfrontend-ue5.7";

const element = (id) => document.getElementById(id);
const config = new Config({ useUrlParams: true, initialSettings: { AutoPlayVideo: true, StartVideoMuted: true, HoveringMouse: true } });
const stream = new PixelStreaming(config, { videoElementParent: element("stream") });

stream.addResponseEventListener("page", (text) => (element("response").value = text));
stream.addEventListener("playStream", () => (element("state").textContent = "Playing"));
stream.addEventListener("webRtcDisconnected", ({ data }) => {
  element("state").textContent = data.eventString || "Disconnected";
  const entrance = new URLSearchParams(location.search).get("entrance") ?? "";
  if (/^https?:\/\//.test(entrance)) Object.assign(element("back"), { href: entrance, hidden: false });
});
element("sound").addEventListener("click", () => {
  for (const media of document.querySelectorAll("video, audio")) media.muted = false;
});

// The rest is optional. It uses the worker's own messages for launch values and the idle timeout.
const signalling = stream.signallingProtocol;
let values = {};
let activeAt = -Infinity;

function active() {
  if (!signalling.isConnected() || performance.now() - activeAt < 1000) return;
  activeAt = performance.now();
  signalling.sendMessage({ type: "muster.active" });
}

signalling.addListener("config", () => signalling.sendMessage({ type: "muster.hello" }));
signalling.addListener("muster.room", (room) => {
  if (room.you === 1) values = room.values;
  element("state").textContent = room.idleInMs ? "Still there? This session is about to end." : "Playing";
});
stream.addEventListener("videoInitialized", active);
for (const input of ["pointermove", "pointerdown", "wheel", "keydown"]) addEventListener(input, active, true);

// The library drops a UIInteraction unless it has both the picture and the data channel.
const once = (event) => new Promise((resolve) => stream.addEventListener(event, resolve));
Promise.all([once("videoInitialized"), once("dataChannelOpen")]).then(() => {
  if (Object.keys(values).length > 0) stream.emitUIInteraction(values);
});

stream.connect();
