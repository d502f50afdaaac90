import type { Content } from "./content.js";
import { obtain, type ContentCache } from "./download.js";
import { MusterError } from "./error.js";
import { Inputs } from "./inputs.js";
import { History } from "./interpolation.js";
import type { Link, Visit } from "./link.js";
import type { Message } from "./message.js";
import { count, Mirror, type Traffic } from "./mirror.js";
import { astray, type Trail } from "./trail.js";
import { Joined, type Hop } from "./wire.js";

const reportKey = 1;
const maxKept = 8192;

/** Opens the door that a hop leads to. */
export type Follow = (hop: Hop) => Promise<[Link, Visit, ContentCache | undefined]>;

/** Keeps the link going while work runs, and what it brings for the receiver that comes next. Unreliable deltas will be repeated. */
async function keepFor<T>(link: Link, work: Promise<T>): Promise<T> {
  const kept: (() => void)[] = [];
  const keep = (step: () => void) => {
    if (kept.push(step) > maxKept) link.close(new MusterError("too_slow", `${maxKept} updates have come while the game's data downloads`));
  };
  link.hold();
  link.receiver = {
    event: (message) => keep(() => link.receiver?.event(message)),
    delta: (delta) => keep(() => link.receiver?.delta?.(delta)),
    chunk: (chunk) => keep(() => link.receiver?.chunk?.(chunk)),
    moved: (to) => keep(() => link.receiver?.moved?.(to)),
    suspended: (now) => keep(() => link.receiver?.suspended?.(now)),
    unreliable: () => undefined,
    close: () => undefined,
  };
  const outcome = await work.catch((error: unknown) => {
    link.close();
    throw error;
  });
  if (link.error) throw link.error;
  link.hold(kept);
  return outcome;
}

/** A stay in one battle. */
export class Leg {
  readonly mirror: Mirror;
  readonly history: History;
  readonly inputs: Inputs;
  readonly messages = new Map<string, Traffic>();
  /** Whether the player is shown the delayed picture. */
  interpolating = false;
  /** While the player follows into another battle, or looks for this one: what has come here meanwhile. */
  postponed: (() => void)[] | undefined;

  /** Resolves at Joined and with the data that it names, and holds back what follows it until the next task. */
  static async enter(follow: Follow, hop: Hop, trail: Trail): Promise<Leg> {
    const [link, visit, cache] = await follow(hop);
    link.trail = trail;
    if (!trail.spectator) link.outlivePage();
    return new Promise((resolve, reject) => {
      link.receiver = {
        close: reject,
        event({ type, fields }) {
          if (type !== Joined.name) {
            link.close(new MusterError("bad_frame", `the battle began with ${type} instead of Joined`));
            return;
          }
          const joined = Joined.fill(fields);
          resolve(keepFor(link, obtain(joined.content, cache)).then((content) => new Leg(link, visit, trail, joined, content)));
        },
      };
    });
  }

  /** As enter, though the pass may have expired or the battle left its worker since they were given. */
  static async reach(follow: Follow, hop: Hop, trail: Trail, old = true): Promise<Leg> {
    try {
      return await Leg.enter(follow, hop, trail);
    } catch (error) {
      const next = astray(error) ? await trail.search() : undefined;
      const expired = old && error instanceof MusterError && error.code === "pass_expired";
      if (!next || (next.nodeId === hop.nodeId && !expired)) throw error;
      return Leg.reach(follow, next, trail, false);
    }
  }

  private constructor(
    readonly link: Link,
    public visit: Visit,
    readonly trail: Trail,
    readonly joined: Joined,
    readonly content: Content,
  ) {
    this.mirror = new Mirror(joined.classes, joined.schemas);
    this.history = new History(joined.tickRate);
    this.inputs = new Inputs(this.mirror, joined, (report) => link.sendUnreliable(reportKey, { report }));
  }

  /** What the player is looking at, for the server to judge a call by. */
  get seenTick(): number {
    return this.interpolating ? Math.round(this.history.shown(performance.now())) : this.history.tick;
  }

  counted(message: Message): Message {
    count(this.messages, message.type, JSON.stringify(message.fields).length);
    return message;
  }
}
