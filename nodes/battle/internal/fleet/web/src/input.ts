// Mouse, touch and keyboard, as the engine's data channel messages.

const Id = {
  uiInteraction: 50,
  keyDown: 60,
  keyUp: 61,
  keyPress: 62,
  mouseEnter: 70,
  mouseLeave: 71,
  mouseDown: 72,
  mouseUp: 73,
  mouseMove: 74,
  mouseWheel: 75,
  mouseDouble: 76,
  touchStart: 80,
  touchEnd: 81,
  touchMove: 82,
} as const;

const rightHandKeys: Partial<Record<string, number>> = { ShiftRight: 253, ControlRight: 254, AltRight: 255 };

/** Both coordinates have this value outside the picture. */
const outside = 65535;

/** Two little-endian bytes, of a signed or an unsigned number. */
function word(n: number): number[] {
  return [n & 0xff, (n >> 8) & 0xff];
}

function signed(n: number): number[] {
  return word(Math.max(-32767, Math.min(32767, Math.round(n))));
}

/** Where the picture is on screen: the element less its black bars. */
function picture(video: HTMLVideoElement): DOMRect {
  const box = video.getBoundingClientRect();
  const scale = Math.min(box.width / video.videoWidth, box.height / video.videoHeight);
  const width = video.videoWidth * scale;
  const height = video.videoHeight * scale;
  return new DOMRect(box.x + (box.width - width) / 2, box.y + (box.height - height) / 2, width, height);
}

function position(video: HTMLVideoElement, e: MouseEvent | Touch): number[] {
  const box = picture(video);
  const xy = [(e.clientX - box.x) / box.width, (e.clientY - box.y) / box.height];
  const inside = xy.every((n) => n >= 0 && n < 1);
  return xy.flatMap((n) => word(inside ? Math.floor(n * 65536) : outside));
}

function keyCode(e: KeyboardEvent): number {
  // The protocol is defined on keyCode, which has no modern equal.
  const legacy: { keyCode: number } = e;
  return rightHandKeys[e.code] ?? legacy.keyCode;
}

/** A UIInteraction, or nothing for a value that is too long for one. */
export function uiInteraction(value: unknown): number[] {
  const text = JSON.stringify(value);
  if (text.length > 0xffff) return [];
  return [Id.uiInteraction, ...word(text.length), ...text.split("").flatMap((unit) => word(unit.charCodeAt(0)))];
}

function captureTouch(video: HTMLVideoElement, send: (bytes: number[]) => void): void {
  // The engine numbers fingers from 0; a browser's identifiers can be anything.
  const fingers: (number | undefined)[] = [];
  const events = { touchstart: Id.touchStart, touchmove: Id.touchMove, touchend: Id.touchEnd, touchcancel: Id.touchEnd };
  for (const [name, id] of Object.entries(events)) {
    video.addEventListener(name as keyof typeof events, (e) => {
      e.preventDefault(); // or the browser adds mouse events
      for (const touch of Array.from(e.changedTouches)) {
        if (id === Id.touchStart) fingers[[...fingers, undefined].indexOf(undefined)] = touch.identifier;
        const finger = fingers.indexOf(touch.identifier);
        if (finger < 0) continue;
        if (id === Id.touchEnd) fingers[finger] = undefined;
        const at = position(video, touch);
        send([id, 1, ...at, finger, Math.round(255 * (touch.force || 1)), Number(at.some((byte) => byte !== 0xff))]);
      }
    });
  }
}

/** Passes the input on video to send. Keys count while video has the focus. */
export function captureInput(video: HTMLVideoElement, send: (bytes: number[]) => void): void {
  const buttons = new Set<number>();
  const keys = new Set<number>();
  captureTouch(video, send);

  video.addEventListener("mouseenter", () => {
    send([Id.mouseEnter]);
  });
  video.addEventListener("mouseleave", () => {
    send([Id.mouseLeave]);
  });
  video.addEventListener("mousemove", (e) => {
    const box = picture(video);
    const delta = [e.movementX / box.width, e.movementY / box.height].flatMap((n) => signed(2 * 32767 * n));
    send([Id.mouseMove, ...position(video, e), ...delta]);
  });
  video.addEventListener("mousedown", (e) => {
    e.preventDefault();
    video.focus();
    buttons.add(e.button);
    send([Id.mouseDown, e.button, ...position(video, e)]);
  });
  // On the window, because a drag may end off the picture.
  window.addEventListener("mouseup", (e) => {
    if (buttons.delete(e.button)) send([Id.mouseUp, e.button, ...position(video, e)]);
  });
  video.addEventListener("dblclick", (e) => {
    // The engine takes a double click for a press, so it needs a release too.
    send([Id.mouseDouble, e.button, ...position(video, e)]);
    send([Id.mouseUp, e.button, ...position(video, e)]);
  });
  video.addEventListener("contextmenu", (e) => {
    e.preventDefault();
  });
  video.addEventListener("wheel", (e) => {
    e.preventDefault();
    if (e.deltaY !== 0) send([Id.mouseWheel, ...signed(-120 * Math.sign(e.deltaY)), ...position(video, e)]);
  });

  video.addEventListener("keydown", (e) => {
    // Shortcuts, function keys and the way out by Shift+Tab stay with the browser too.
    const shortcut = (e.ctrlKey && !e.altKey) || e.metaKey;
    if (!shortcut && !/^F\d+$/.test(e.key) && !(e.shiftKey && e.key === "Tab")) e.preventDefault();
    keys.add(keyCode(e));
    send([Id.keyDown, keyCode(e), Number(e.repeat)]);
    if (!shortcut && e.key.length === 1) send([Id.keyPress, ...word(e.key.charCodeAt(0))]);
  });
  video.addEventListener("keyup", (e) => {
    if (keys.delete(keyCode(e))) send([Id.keyUp, keyCode(e)]);
  });
  // A key released in another window would stay down for ever.
  video.addEventListener("blur", () => {
    for (const key of keys) send([Id.keyUp, key]);
    keys.clear();
  });
}
