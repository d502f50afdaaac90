// Who is in the room, the host's controls, and the warning that the session will end.

import type { Room } from "./connection.js";
import { element, make, toggle } from "./dom.js";

const lastMinuteMs = 60_000;

export class RoomPanel {
  private readonly button = toggle("room");
  private readonly invitation = element("invitation", HTMLInputElement);
  /** In the time of performance.now. */
  private endsAt = Infinity;
  private idleAt = Infinity;

  constructor(private readonly command: (message: object) => void) {
    this.invitation.addEventListener("focus", () => this.invitation.select());
    setInterval(() => this.warn(), 250);
  }

  show(room: Room): void {
    this.button.hidden = room.capacity === 1;
    this.button.textContent = `Room ${room.seats.length}/${room.capacity}`;
    this.invitation.value = room.invitation ?? "";
    element("invite", HTMLElement).hidden = !room.invitation;
    element("watching", HTMLElement).hidden = !room.seats.some(({ seat, input }) => seat === room.you && !input);
    element("seats", HTMLElement).replaceChildren(...room.seats.map((seat, i) => this.row(room, seat, i === 0)));
    this.endsAt = performance.now() + (room.endsInMs ?? Infinity);
    this.idleAt = performance.now() + (room.idleInMs ?? Infinity);
    this.warn();
  }

  clear(): void {
    this.endsAt = this.idleAt = Infinity;
    element("watching", HTMLElement).hidden = true;
    this.warn();
  }

  private row(room: Room, { seat, connected, input }: Room["seats"][number], isHost: boolean): HTMLElement {
    const notes = [seat === room.you && "you", isHost && room.hosted && "host", !connected && "away"].filter(Boolean).join(", ");
    const row = make("li");
    row.append(make("span", notes ? `Viewer ${seat} (${notes})` : `Viewer ${seat}`));
    if (room.hosted && room.you === room.seats[0]?.seat && !isHost) {
      const [control, remove] = [make("button", input ? "Take input" : "Give input"), make("button", "Remove")];
      control.onclick = () => this.command({ type: "muster.input", seat, input: !input });
      remove.onclick = () => this.command({ type: "muster.remove", seat });
      row.append(control, remove);
    }
    return row;
  }

  private warn(): void {
    const [ends, idle] = [this.endsAt - performance.now(), this.idleAt - performance.now()];
    const seconds = Math.max(0, Math.ceil(Math.min(ends, idle) / 1000));
    const warning = element("warning", HTMLElement);
    warning.hidden = idle === Infinity && ends > lastMinuteMs;
    const text = idle < ends ? `Still there? Without input, this session ends in ${seconds} s.` : `This session ends in ${seconds} s.`;
    if (!warning.hidden && warning.textContent !== text) warning.textContent = text;
  }
}
