import { MusterError, type Code } from "./error.js";
import { Assigned, Result, type Hop } from "./wire.js";

/** How long a client looks for a battle that it has lost, and then for its result in the profile. */
const searchMs = 300_000;
const resultMs = 5000;
export const pauseMs = 500;

const astrayCodes: Code[] = ["connection_lost", "timed_out", "resume_failed", "unavailable", "shutting_down", "pass_expired"];
const busyCodes: Code[] = [...astrayCodes, "outcome_unknown", "internal", "rate_limited", "mailbox_full"];

/** Whether a battle may still run although its door or its link failed so. */
export function astray(error: unknown): boolean {
  return error instanceof MusterError && astrayCodes.includes(error.code);
}

/** Whether a request to the Lobby that failed so is worth repeating. */
export function busy(error: unknown): boolean {
  return error instanceof MusterError && busyCodes.includes(error.code);
}

/** What a trail needs of a session. */
export interface Lobby {
  readonly error: MusterError | undefined;
  request(message: { type: string; fields: object }): Promise<object | undefined>;
}

/** Finds one battle again, through the Lobby. */
export class Trail {
  /** Ends any search. */
  abandoned = false;

  constructor(
    readonly lobby: Lobby,
    readonly battleId: string,
    readonly spectator: boolean,
  ) {}

  /** Asks once. Resolves with a way into the battle, or without one and says whether there surely is none. */
  async locate(): Promise<{ hop?: Hop; sure: boolean }> {
    const { battleId } = this;
    try {
      const place = Assigned.fill(await (this.spectator ? this.#ask("WatchBattle", { battleId }) : this.#ask("FindBattle")));
      return place.battleId === battleId ? { hop: place.battle, sure: true } : { sure: true };
    } catch (error) {
      return { sure: Boolean(this.lobby.error) || !busy(error) };
    }
  }

  /** Asks until the Lobby is sure. */
  search(): Promise<Hop | undefined> {
    return this.#poll(searchMs, async () => {
      const { hop, sure } = await this.locate();
      return [hop, sure];
    });
  }

  /** Looks in the player's profile for the result of a battle that has ended without it. */
  async result(): Promise<Result | undefined> {
    if (this.spectator) return undefined;
    return this.#poll(resultMs, async () => {
      const profile = (await this.#ask("GetProfile").catch(() => undefined)) as { results?: Partial<Result>[] } | undefined;
      const found = profile?.results?.find((result) => result.battleId === this.battleId);
      return [found && Result.fill(found), Boolean(found ?? this.lobby.error)];
    });
  }

  #ask(name: string, fields: object = {}): Promise<object | undefined> {
    return this.lobby.request({ type: `muster.v1.${name}`, fields });
  }

  async #poll<T>(ms: number, look: () => Promise<[found: T | undefined, done: boolean]>): Promise<T | undefined> {
    for (const end = performance.now() + ms; !this.abandoned && performance.now() < end; ) {
      const [found, done] = await look();
      if (done) return found;
      await new Promise((resolve) => setTimeout(resolve, pauseMs * (0.5 + Math.random())));
    }
    return undefined;
  }
}
