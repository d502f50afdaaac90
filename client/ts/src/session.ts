import { Battle } from "./battle.js";
import { Deferred } from "./deferred.js";
import { Emitter } from "./emitter.js";
import { fromWire, MusterError } from "./error.js";
import { follow } from "./hop.js";
import type { Link, LinkStats, SocketConstructor, Visit } from "./link.js";
import type { Message } from "./message.js";
import { Assigned, Modes, Profile, QueueFailed, Room, type Mode } from "./wire.js";

export interface SessionEvents {
  /** The link has lost its socket and dials again (true), or has one again (false). */
  suspended: boolean;
  /** A result has changed the profile. */
  profile: Profile;
  /** The room's members have changed. */
  room: Room;
  assigned: Assigned;
  queueFailed: MusterError;
  /** A message of the game's own. */
  event: Message;
  /** The last event. The code "replaced" means that the account has logged in elsewhere. */
  close: MusterError;
}

/** A signed-in player's link to its Lobby. It stays open during battles. Failures are MusterErrors. */
export class Session extends Emitter<SessionEvents> {
  readonly #link: Link;
  readonly #Socket: SocketConstructor | undefined;
  #hops: readonly Visit[];
  #room: Room | undefined;
  /** How the newest ticket or room ended, until assignment() takes it. */
  #outcome: Assigned | MusterError | undefined;
  #waiter: Deferred<Assigned> | undefined;

  /** Use login. */
  constructor(
    link: Link,
    readonly playerId: string,
    readonly sessionId: string,
    hops: Visit[],
    Socket?: SocketConstructor,
  ) {
    super();
    this.#link = link;
    this.#hops = hops;
    this.#Socket = Socket;
    link.receiver = {
      suspended: (suspended) => this.emit("suspended", suspended),
      event: (message) => this.#event(message),
      close: (reason) => {
        this.#waiter?.reject(reason);
        this.emit("close", reason);
      },
    };
  }

  /** The hops taken: Login, the Lobby, and the newest battle's worker. */
  get hops(): readonly Visit[] {
    return this.#hops;
  }

  /** The newest state of the room that the player is in. */
  get room(): Room | undefined {
    return this.#room;
  }

  /** Why the session ended, once it has. */
  get error(): MusterError | undefined {
    return this.#link.error;
  }

  /** The traffic of the link to the Lobby. */
  get stats(): LinkStats {
    return this.#link.stats;
  }

  /** Estimates the Lobby's clock, in milliseconds since 1970. */
  serverTime(): number {
    return this.#link.serverTime();
  }

  async profile(): Promise<Profile> {
    return Profile.fill(await this.#ask("GetProfile"));
  }

  async modes(): Promise<Mode[]> {
    return Modes.fill(await this.#ask("ListModes")).modes;
  }

  /** Queues, waits for a match and joins the battle. */
  async play(mode: string): Promise<Battle> {
    await this.queue(mode);
    return this.join(await this.assignment());
  }

  /** Asks for a match. assignment() gives the outcome. */
  async queue(mode: string): Promise<void> {
    await this.#begin("JoinQueue", { mode });
  }

  /** Gives up the ticket. A waiting assignment() or play() rejects with the code "left". */
  async leaveQueue(): Promise<void> {
    await this.#ask("LeaveQueue");
    this.#abandon("the player left the queue");
  }

  /** Opens a room with this player as its host. */
  async openRoom(mode: string): Promise<Room> {
    return this.#enter(await this.#begin("OpenRoom", { mode }));
  }

  async joinRoom(roomId: string): Promise<Room> {
    return this.#enter(await this.#begin("JoinRoom", { roomId }));
  }

  /** A waiting assignment() rejects with the code "left". */
  async leaveRoom(): Promise<void> {
    await this.#ask("LeaveRoom");
    this.#room = undefined;
    this.#abandon("the player left the room");
  }

  /** Starts the room's battle. Only the host may; every member gets an assignment. */
  async startRoom(): Promise<void> {
    await this.#ask("StartRoom");
  }

  /** Waits until the queue or the room leads to a battle. Each assignment is returned once. */
  async assignment(): Promise<Assigned> {
    const outcome = this.#outcome ?? this.error;
    this.#outcome = undefined;
    if (outcome instanceof MusterError) throw outcome;
    return outcome ?? (this.#waiter ??= new Deferred()).promise;
  }

  /** Follows the hop to the battle. Add listeners before the next await, and none is missed. */
  async join(assigned: Assigned): Promise<Battle> {
    if (assigned.streamUrl) {
      throw new MusterError("invalid", `mode ${assigned.mode} is streamed; open the assignment's streamUrl instead`);
    }
    return Battle.join(async (hop) => {
      const [link, visit] = await follow("battle", hop, this.#Socket);
      this.#hops = [...this.#hops.slice(0, 2), visit];
      return [link, visit];
    }, assigned.battle);
  }

  /** Joins a running battle as a spectator, if its mode allows that. */
  async watch(battleId: string): Promise<Battle> {
    return this.join(Assigned.fill(await this.#ask("WatchBattle", { battleId })));
  }

  /** Signs out. A battle has a link of its own and goes on. */
  close(): void {
    this.#link.close();
  }

  #ask(name: string, fields: object = {}): Promise<object | undefined> {
    return this.#link.request({ type: `muster.v1.${name}`, fields });
  }

  /** Starts a new wait for a battle. If the server agrees, an outcome that nobody took is void. */
  async #begin(name: string, fields: object): Promise<object | undefined> {
    const stale = this.#outcome;
    const answer = await this.#ask(name, fields);
    if (this.#outcome === stale) this.#outcome = undefined;
    return answer;
  }

  #abandon(why: string): void {
    this.#waiter?.reject(new MusterError("left", why));
    this.#waiter = undefined;
  }

  /** Keeps the newer of this room and the one known. */
  #enter(fields: object | undefined): Room {
    const room = Room.fill(fields);
    if (this.#room?.roomId !== room.roomId || this.#room.revision <= room.revision) this.#room = room;
    return this.#room;
  }

  #settle(outcome: Assigned | MusterError): void {
    if (!this.#waiter) this.#outcome = outcome;
    else if (outcome instanceof MusterError) this.#waiter.reject(outcome);
    else this.#waiter.resolve(outcome);
    this.#waiter = undefined;
  }

  #event(message: Message): void {
    switch (message.type) {
      case Profile.name:
        this.emit("profile", Profile.fill(message.fields));
        break;
      case Room.name:
        this.emit("room", this.#enter(message.fields));
        break;
      case Assigned.name: {
        const assigned = Assigned.fill(message.fields);
        this.#room = undefined;
        this.#settle(assigned);
        this.emit("assigned", assigned);
        break;
      }
      case QueueFailed.name: {
        const error = fromWire(QueueFailed.fill(message.fields).error);
        this.#settle(error);
        this.emit("queueFailed", error);
        break;
      }
      default:
        this.emit("event", message);
    }
  }
}
