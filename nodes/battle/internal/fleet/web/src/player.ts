// The player page. The body's data-state says what it shows.

import { type Closure, Connection } from "./connection.js";
import { Diagnostics } from "./diagnostics.js";
import { element } from "./dom.js";
import { captureInput, uiInteraction } from "./input.js";
import { RoomPanel } from "./room.js";

type State = "connecting" | "playing" | "refused" | "ended";

const maxRedials = 5;
const redialMs = 1000;
/** The worker hears of input at most this often. */
const activeEveryMs = 1000;

const titles: Partial<Record<string, string>> = {
  pass_invalid: "This link does not open a stream",
  pass_expired: "Your seat has lapsed",
  replaced: "The stream moved to another window",
  no_media: "The video is not getting through",
  forbidden: "You were removed",
  full: "Every seat is taken",
  left: "You have left",
  connection_lost: "The connection was lost",
};

/** After these the seat may still be held. */
const worthRetrying = ["replaced", "full", "unavailable", "no_media", "connection_lost", "timed_out", "too_slow"];

const video = element("video", HTMLVideoElement);
const retry = element("retry", HTMLButtonElement);
const back = element("back", HTMLAnchorElement);
const sound = element("sound", HTMLButtonElement);
const query = new URLSearchParams(location.search);

let connection: Connection | undefined;
let redials = 0;
let played = false;
let activeAt = -Infinity;
/** What the instance is to be told. Only the first viewer tells it. */
let values: Record<string, string> | undefined;
const toldKey = `told ${query.get("pass") ?? Math.random()}`;

const diagnostics = new Diagnostics(() => connection);
const roomPanel = new RoomPanel((command) => connection?.signal(command));

function active(): void {
  if (performance.now() - activeAt < activeEveryMs) return;
  activeAt = performance.now();
  connection?.signal({ type: "muster.active" });
}

function send(bytes: number[]): void {
  if (bytes.length > 0) connection?.send(bytes);
  active();
}

/** True once for each seat, so that a reload does not undo what its viewer has chosen since. */
function firstTime(): boolean {
  try {
    const first = !sessionStorage.getItem(toldKey);
    sessionStorage.setItem(toldKey, "1");
    return first;
  } catch {
    return true; // Storage is blocked in this frame.
  }
}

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
  roomPanel.clear();
  if (document.fullscreenElement) void document.exitFullscreen();
  if (!why.final && redials++ < maxRedials) {
    show("connecting", "Reconnecting", "Your seat is held for a moment.");
    setTimeout(dial, why.code === "conflict" ? 0 : redialMs);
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
  url.search = location.search;
  for (const name of ["ss", "entrance", "OfferToReceive"]) url.searchParams.delete(name);
  connection = new Connection(url, {
    room(room) {
      values = room.you === 1 ? room.values : undefined;
      diagnostics.worker = room.worker;
      roomPanel.show(room);
    },
    offered() {
      show("connecting", "Connecting", "Waiting for the first picture.");
    },
    media(stream) {
      video.srcObject = stream;
      sound.hidden = !video.muted || stream.getAudioTracks().length === 0;
    },
    inputOpen() {
      video.classList.add("takes-input");
      if (values && Object.keys(values).length > 0 && firstTime()) send(uiInteraction(values));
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
  active();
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
element("leave", HTMLButtonElement).addEventListener("click", () => connection?.signal({ type: "muster.leave" }));
element("interact", HTMLFormElement).addEventListener("submit", (e) => {
  e.preventDefault();
  const text = element("interaction", HTMLInputElement).value;
  try {
    send(uiInteraction(JSON.parse(text)));
  } catch {
    send(uiInteraction(text));
  }
});
captureInput(video, send);
start();
