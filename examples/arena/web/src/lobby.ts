/** The tab "Play", and the way from it into a battle and back. */
import { MusterError, type Assigned, type Mode, type Rewarded, type Session } from "/sdk/index.js";
import { attempt, button, byId, fill, make, onClick, show, showError } from "./dom.js";
import { showHops } from "./hops.js";
import type { People } from "./people.js";
import { play } from "./play.js";
import { Queue } from "./queue.js";
import { showResult, showReward } from "./results.js";
import { Rooms } from "./rooms.js";
import { openTab } from "./tabs.js";

const screens = ["lobby", "queue", "room", "stream", "result"] as const;
type Screen = (typeof screens)[number];

interface Hooks {
  /** The colour that the player's fighter wears. */
  paint(): string | undefined;
  /** The player may have entered a room, or left one. */
  moved(): void;
  /** The session is over and no battle is being played. */
  ended(): void;
}

export class Lobby {
  readonly rooms: Rooms;
  readonly #queue: Queue;
  readonly #session: Session;
  readonly #people: People;
  readonly #hooks: Hooks;
  #screen: Screen | undefined;
  /** The battle that is being played. */
  #stay: AbortController | undefined;
  /** The newest battle, and where it runs. */
  #battle: { id: string; nodeId: string; address: string } | undefined;
  /** It may come before the battle's own result, or after. */
  #reward: Rewarded | undefined;

  constructor(session: Session, people: People, hooks: Hooks) {
    this.#session = session;
    this.#people = people;
    this.#hooks = hooks;
    this.rooms = new Rooms(session, people, () => this.#follow());
    this.#queue = new Queue(session, () => this.#follow());
    session.on("assigned", (assigned) => void this.#enter(assigned));
    session.on("rewarded", (reward) => {
      if (reward.battleId === this.#battle?.id) showReward((this.#reward = reward));
    });
    session.on("moved", () => showHops(session, this.#battle));
    session.on("signedIn", () => {
      showHops(session, this.#battle);
      if (!this.#stay) void this.#return();
    });
    session.on("close", () => this.#stay ?? hooks.ended());
    onClick("duel-bot", () => this.rooms.duelBot());
    onClick("again", () => this.rooms.duelBot());
    onClick("result-back", () => this.#show("lobby"));
    onClick("stream-back", () => this.#show("lobby"));
  }

  /** Whether the player is neither in a battle nor on its way to one. */
  get idle(): boolean {
    return this.#screen === "lobby" && !this.#stay;
  }

  async open(): Promise<void> {
    const session = this.#session;
    const modes = await session.modes();
    this.rooms.setModes(modes);
    this.#queue.modes = modes;
    fill("modes", modes.filter((mode) => !mode.dedicated).map((mode) => this.#modeRow(mode))); // those need their own client
    showHops(session);
    this.#show("lobby");
    attempt(this.#queue.measure());
    await this.#return();
  }

  /** Goes back into the battle that the player is still in, if any. */
  async #return(): Promise<void> {
    if (!this.#session.battleId) return;
    try {
      void this.#enter(await this.#session.findBattle());
    } catch (error) {
      if (!(error instanceof MusterError && error.code === "not_found")) showError(error);
    }
  }

  #modeRow(mode: Mode): HTMLElement {
    const shape = mode.streamed ? "Pixel Streaming" : mode.teams.join(" v ");
    const row = make("li", "", make("b", "", mode.name), make("span", "small grow", shape));
    const add = (id: string, label: string, action: () => unknown) => row.append(Object.assign(button(label, action), { id: `${id}-${mode.name}` }));
    if (!mode.streamed) add("join-queue", "Queue", () => this.#queue.join(mode.name));
    add("open-room", "New room", () => this.rooms.open(mode.name));
    return row;
  }

  /** Shows the room or the ticket that the player now has. */
  #follow(): void {
    const { room, ticket } = this.#session;
    this.#hooks.moved();
    if (room ?? ticket) this.#show(room ? "room" : "queue");
    else if (this.#screen === "room" || this.#screen === "queue") this.#show("lobby");
  }

  #show(screen: Screen): void {
    if (this.#stay) return;
    if (this.#session.error) return this.#hooks.ended();
    if (screen === this.#screen) return;
    this.#screen = screen;
    for (const id of screens) byId(id).hidden = id !== screen;
    show("home");
    openTab("play");
    if (screen === "lobby") attempt(this.rooms.list());
  }

  async #enter(assigned: Assigned): Promise<void> {
    const session = this.#session;
    this.#stay?.abort(); // the party's leader has queued meanwhile
    this.#stay = this.#screen = undefined;
    this.#hooks.moved();
    showHops(session, (this.#battle = { id: assigned.battleId, nodeId: assigned.battle.nodeId, address: assigned.battle.publicAddr }));
    if (assigned.streamUrl) {
      byId("stream-link", HTMLAnchorElement).href = assigned.streamUrl;
      return this.#show("stream");
    }
    const stay = (this.#stay = new AbortController());
    let next: Screen = "result";
    this.#reward = undefined;
    try {
      const battle = await session.join(assigned);
      if (stay.signal.aborted) battle.close();
      stay.signal.onabort = () => battle.close();
      for (const event of ["moved", "restored"] as const) battle.on(event, (visit) => showHops(session, (this.#battle = { id: battle.id, ...visit })));
      byId("person", HTMLDialogElement).close();
      show("battle");
      const { result, decidedBy } = await play(battle, this.#hooks.paint());
      showResult(result, session.playerId, decidedBy, this.#people);
      showReward(this.#reward);
    } catch (error) {
      showError(error);
      next = "lobby";
    }
    if (this.#stay !== stay) return;
    this.#stay = undefined;
    this.#show(next);
    this.#follow();
  }
}
