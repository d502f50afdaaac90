import type { Assigned, Mode, Room, Session } from "/sdk/index.js";
import { byId, make, onClick, onSubmit, setText, show, showError, type Screen } from "./dom.js";
import { showHops } from "./hops.js";
import { play } from "./play.js";
import { showProfile, showResult } from "./results.js";

/** Asks Login to send bots to a mode's queue, or to a room. */
async function addBots(count: number, mode: string, roomId?: string): Promise<void> {
  for (let i = 0; i < count; i++) {
    const response = await fetch("/bots", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ mode, room_id: roomId }),
    });
    if (!response.ok) {
      const refusal = (await response.json().catch(() => ({}))) as { message?: string };
      throw new Error(refusal.message ?? `the server would not add a bot (HTTP ${response.status})`);
    }
  }
}

/** The screens of one signed-in session. */
export class Lobby {
  readonly #session: Session;
  readonly #onEnd: () => void;
  #modes: Mode[] = [];
  #screen: Screen = "sign-in";
  /** The room that starts by itself once it is full. */
  #autoStart: string | undefined;

  /** onEnd runs once the session is over and no battle is being played. */
  constructor(session: Session, onEnd: () => void) {
    this.#session = session;
    this.#onEnd = onEnd;
    session.on("profile", showProfile);
    session.on("room", () => this.#showRoom());
    session.on("assigned", (assigned) => void this.#follow(assigned).catch((error) => this.#fail(error)));
    session.on("queueFailed", (error) => this.#fail(error));
    session.on("close", () => {
      if (this.#screen !== "battle") onEnd();
    });

    onClick("sign-out", () => session.close());
    onClick("duel-bot", () => this.duelBot());
    onClick("again", () => this.duelBot());
    onClick("result-back", () => this.#show("lobby"));
    onClick("stream-back", () => this.#show("lobby"));
    onClick("start-room", () => session.startRoom());
    onClick("leave-room", () => session.leaveRoom().finally(() => this.#leave("room")));
    onClick("leave-queue", () => session.leaveQueue().finally(() => this.#leave("queue")));
    onSubmit("join-form", async () => {
      await session.joinRoom(byId("join-room-id", HTMLInputElement).value.trim());
      this.#showRoom();
    });
  }

  async open(): Promise<void> {
    try {
      const [profile, modes] = await Promise.all([this.#session.profile(), this.#session.modes()]);
      showProfile(profile);
      this.#modes = modes;
    } catch (error) {
      this.#session.close();
      throw error;
    }
    byId("modes").replaceChildren(...this.#modes.map((mode) => this.#modeRow(mode)));
    if (this.#screen === "sign-in") {
      showHops(this.#session);
      this.#show("lobby");
    }
  }

  /** Uses a room, since in the queue someone else could get the bot. */
  async duelBot(): Promise<void> {
    const room = await this.#session.openRoom("duel");
    this.#autoStart = room.roomId;
    this.#showRoom();
    await addBots(1, room.mode, room.roomId);
  }

  #show(screen: Screen): void {
    this.#screen = screen;
    if (this.#session.error && screen !== "battle") this.#onEnd();
    else show(screen);
  }

  #leave(screen: Screen): void {
    if (this.#screen === screen) this.#show("lobby");
  }

  #fail(error: unknown): void {
    showError(error);
    this.#show("lobby");
  }

  #modeRow(mode: Mode): HTMLElement {
    const shape = mode.streamed ? "Pixel Streaming" : mode.teams.join(" v ");
    const row = make("li", "", make("b", "", mode.name), make("span", "small grow", shape));
    const button = (id: string, label: string, action: () => Promise<void>) => {
      const element = Object.assign(make("button", "", label), { id: `${id}-${mode.name}` });
      onClick(element, action);
      row.append(element);
    };
    if (!mode.streamed) button("join-queue", "Queue", () => this.#queue(mode));
    button("open-room", "Open a room", async () => {
      await this.#session.openRoom(mode.name);
      this.#showRoom();
    });
    return row;
  }

  async #queue(mode: Mode): Promise<void> {
    const places = mode.teams.reduce((sum, size) => sum + size, 0);
    let bots = 0;
    const add = (count: number) => {
      bots += count;
      setText("queue-note", `A battle starts when ${places} players are waiting. Bots asked for: ${bots}.`);
      return addBots(count, mode.name);
    };
    onClick("queue-add-bot", () => add(1));
    onClick("queue-fill", () => add(Math.max(1, places - 1 - bots)));
    byId("queue-fill").hidden = places <= 2;
    setText("queue-mode", mode.name);
    setText("queue-note", `A battle starts when ${places} players are waiting.`);
    // Shown first, because the assignment may arrive together with the answer.
    this.#show("queue");
    await this.#session.queue(mode.name).catch((error: unknown) => this.#fail(error));
  }

  #showRoom(): void {
    const { room, playerId } = this.#session;
    if (!room || this.#screen === "battle") return;
    const free = room.capacity - room.members.length;
    const streamed = this.#modes.some((mode) => mode.name === room.mode && mode.streamed);
    const hosting = room.hostId === playerId;
    const automatic = this.#autoStart === room.roomId;

    setText("room-mode", room.mode);
    setText("room-id", room.roomId);
    setText("room-note", automatic ? "Calling a bot…" : hosting ? "" : "Waiting for the host to start…");
    byId("room-members").replaceChildren(...this.#places(room));
    byId("start-room").hidden = !hosting || automatic;
    byId("room-add-bot").hidden = streamed || free < 1;
    byId("room-fill").hidden = streamed || free < 2;
    onClick("room-add-bot", () => addBots(1, room.mode, room.roomId));
    onClick("room-fill", () => addBots(free, room.mode, room.roomId));
    this.#show("room");

    if (automatic && free === 0) {
      this.#autoStart = undefined;
      this.#session.startRoom().catch((error: unknown) => {
        showError(error);
        this.#showRoom();
      });
    }
  }

  #places(room: Room): HTMLElement[] {
    return Array.from({ length: room.capacity }, (_, i) => {
      const member = room.members[i];
      if (!member) return make("li", "empty", "Empty");
      return make("li", "member", make("bdi", "", member.name), make("span", "small", member.playerId === room.hostId ? "host" : ""));
    });
  }

  async #follow(assigned: Assigned): Promise<void> {
    const session = this.#session;
    const door = { id: assigned.battleId, nodeId: assigned.battle.nodeId, address: assigned.battle.publicAddr };
    if (assigned.streamUrl) {
      byId("stream-link", HTMLAnchorElement).href = assigned.streamUrl;
      showHops(session, door);
      this.#show("stream");
      return;
    }
    const battle = await session.join(assigned);
    showHops(session, door);
    this.#show("battle");
    const { result, decidedBy } = await play(battle);
    showResult(result, session.playerId, decidedBy);
    this.#show("result");
  }
}
