import { Deferred } from "./deferred.js";
import { Emitter } from "./emitter.js";
import { MusterError } from "./error.js";
import type { Delta, Link, Visit } from "./link.js";
import { unpack, type Message, type MessageType } from "./message.js";
import { Joined, Result, type Participant } from "./wire.js";

export interface Entity<T> {
  readonly id: number;
  /** A player's id, or empty for the server. */
  readonly owner: string;
  readonly state: T;
}

export interface BattleEvents {
  /** A delta has brought the entities up to this tick. */
  tick: number;
  /** A message of the game's own; onEvent picks one type. */
  event: Message;
  /** The server refused a send. */
  refusal: MusterError;
  /** The last event. The code is "finished" after a result. */
  close: MusterError;
}

/** A player's link to one battle, and its view of the entities. Failures are MusterErrors. */
export class Battle extends Emitter<BattleEvents> {
  readonly id: string;
  readonly mode: string;
  readonly playerId: string;
  /** Ticks a second. */
  readonly tickRate: number;
  readonly roster: readonly Participant[];
  /** The saved result. Rejects if the link closes before it. */
  readonly result: Promise<Result>;

  readonly #link: Link;
  readonly #entities = new Map<number, Entity<Message>>();
  #tick = 0;

  /** Use Session.join. */
  static join(link: Link, hop: Visit): Promise<Battle> {
    return new Promise((resolve, reject) => {
      link.receiver = {
        close: reject,
        event({ type, fields }) {
          if (type !== Joined.name) {
            link.close(new MusterError("bad_frame", `the battle began with ${type} instead of Joined`));
            return;
          }
          link.hold();
          resolve(new Battle(link, hop, Joined.fill(fields)));
        },
      };
    });
  }

  private constructor(
    link: Link,
    readonly hop: Visit,
    joined: Joined,
  ) {
    super();
    this.id = joined.battleId;
    this.mode = joined.mode;
    this.playerId = joined.playerId;
    this.tickRate = joined.tickRate;
    this.roster = joined.roster;
    this.#link = link;
    const result = new Deferred<Result>();
    this.result = result.promise;
    link.receiver = {
      delta: (delta) => this.#apply(delta),
      refusal: (error) => this.emit("refusal", error),
      event: (message) => {
        if (message.type === Result.name) result.resolve(Result.fill(message.fields));
        else this.emit("event", message);
      },
      close: (reason) => {
        result.reject(reason);
        this.emit("close", reason);
      },
    };
  }

  /** The tick of the newest delta. */
  get tick(): number {
    return this.#tick;
  }

  /** Why the link closed, once it has. */
  get error(): MusterError | undefined {
    return this.#link.error;
  }

  /** The entities of one class that are in view, by id. */
  entities<T>(type: MessageType<T>): Entity<T>[] {
    return [...this.#entities.values()]
      .filter(({ state }) => state.type === type.name)
      .map((entity) => ({ ...entity, state: type.fill(entity.state.fields) }))
      .sort((a, b) => a.id - b.id);
  }

  /** Listens for the game's events of one type, and returns the function that stops it. */
  onEvent<T>(type: MessageType<T>, listener: (event: T) => void): () => void {
    return this.on("event", (message) => {
      if (message.type === type.name) listener(type.fill(message.fields));
    });
  }

  /**
   * Makes a call on an entity, or with 0 on the battle, without waiting. A failure
   * comes as the event "refusal". Once the link has closed it does nothing.
   */
  send<T>(entity: number, type: MessageType<T>, fields: Partial<NoInfer<T>> = {}): void {
    if (this.error) return;
    try {
      this.#link.send({ type: type.name, fields }, entity);
    } catch (error) {
      if (!(error instanceof MusterError)) throw error;
      this.emit("refusal", error);
    }
  }

  /** Makes a call and waits for the server's verdict. */
  async call<T>(entity: number, type: MessageType<T>, fields: Partial<NoInfer<T>> = {}): Promise<void> {
    await this.#link.request({ type: type.name, fields }, entity);
  }

  /** Leaves the battle. */
  close(): void {
    this.#link.close();
  }

  #apply({ tick = 0, entities = [], removed = [] }: Delta): void {
    for (const { id = 0, owner = "", state } of entities) this.#entities.set(id, { id, owner, state: unpack(state) });
    for (const id of removed) this.#entities.delete(id);
    this.#tick = tick;
    this.emit("tick", tick);
  }
}
