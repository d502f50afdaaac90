// The player page. The body's data-state says what it shows.

import { type Closure, Connection } from "./connection.js";
import { captureInput } from "./input.js";

type State = "connecting" | "playing" | "refused" | "ended";

const maxRedials = 5;
const redialMs = 1000;

const titles: Partial<Record<string, string>> = {
  pass_invalid: "This link does not open a stream",
  pass_expired: "Your seat has lapsed",
  replaced: "The stream moved to another window",
  no_media: "The video is not getting through",
  connection_lost: "The connection was lost",
};

/** After these the seat may still be held. */
const worthRetrying = ["replaced", "no_media", "connection_lost", "timed_out", "too_slow"];

function element<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

const video = element("video", HTMLVideoElement);
const retry = element("retry", HTMLButtonElement);
const back = element("back", HTMLAnchorElement);
const sound = element("sound", HTMLButtonElement);
const query = new URLSearchParams(location.search);

let connection: Connection | undefined;
let redials = 0;
let played = false;

function show(state: State, title = "", detail = ""): void {
  document.body.dataset.state = state;
  element("state", HTMLElement).textContent = state;
  element("title", HTMLElement).textContent = title;
  element("detail", HTMLElement).textContent = detail;
  retry.hidden = back.hidden = true;
}

/** Offers the way back that the entrance put in the URL. Anyone can write one, so another host is named. */
function offerEntrance(): void {
  const url = query.get("entrance") ?? "";
  if (!/^https?:\/\//.test(url)) return;
  back.href = url;
  back.textContent = back.hostname === location.hostname ? "Get a new seat" : `Get a new seat at ${back.hostname}`;
  back.hidden = false;
}

function closed(why: Closure): void {
  video.srcObject = null;
  video.classList.remove("takes-input");
  if (document.fullscreenElement) void document.exitFullscreen();
  if (!why.final && redials++ < maxRedials) {
    show("connecting", "Reconnecting", "Your seat is held for a moment.");
    setTimeout(dial, redialMs);
    return;
  }
  const refused = why.code.startsWith("pass_") && !played;
  const sentence = why.message.charAt(0).toUpperCase() + why.message.slice(1).replace(/[^.!?]$/, "$&.");
  show(refused ? "refused" : "ended", titles[why.code] ?? "The stream has ended", sentence);
  retry.hidden = !worthRetrying.includes(why.code);
  offerEntrance();
}

function dial(): void {
  // The page's own address, not ss: a link must not send a viewer's input elsewhere.
  const url = new URL("signal", location.href);
  url.protocol = url.protocol.replace("http", "ws");
  url.searchParams.set("pass", query.get("pass") ?? "");
  connection = new Connection(url, {
    offered() {
      show("connecting", "Connecting", "Waiting for the first picture.");
    },
    media(stream) {
      video.srcObject = stream;
      sound.hidden = !video.muted || stream.getAudioTracks().length === 0;
    },
    inputOpen() {
      video.classList.add("takes-input");
    },
    response(text) {
      element("response", HTMLOutputElement).value = text;
    },
    closed,
  });
}

function start(): void {
  redials = 0;
  show("connecting", "Connecting", "Waiting for the application. One that has to start first can take a while.");
  dial();
}

video.addEventListener("playing", () => {
  played = true;
  redials = 0;
  show("playing");
  video.focus();
});
// Browsers play by themselves only when muted.
sound.addEventListener("click", () => {
  video.muted = false;
  sound.hidden = true;
  video.focus();
});
element("fullscreen", HTMLButtonElement).addEventListener("click", () => {
  void video.parentElement?.requestFullscreen();
  video.focus();
});
retry.addEventListener("click", start);
captureInput(video, (bytes) => connection?.send(bytes));
start();
