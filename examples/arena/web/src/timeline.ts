import type { Battle, Entity } from "/sdk/index.js";
import { fieldOf, type Field } from "./level.js";
import { Bullet, Fighter, Hit, Pickup, Scoreboard, type Point } from "./messages.js";
import { replay, stride } from "./predict.js";

export const burstMs = 600;

/** Sparks. team is that of the fighter or bullet that they come from. */
export interface Burst extends Point {
  ms: number;
  team: number;
  kind: "wall" | "hit" | "down" | "dash";
}

/** The world at one moment, which may lie between two ticks. */
export interface Scene {
  ms: number;
  fighters: Entity<Fighter>[];
  pickups: Pickup[];
  bullets: Bullet[];
  bursts: Burst[];
}

export function angleBetween(from: number, to: number): number {
  return Math.atan2(Math.sin(to - from), Math.cos(to - from));
}

function blend(from: Fighter, to: Fighter, share: number): Fighter {
  if (from.health === 0) return from; // a respawn is a jump
  const x = from.x + (to.x - from.x) * share;
  const y = from.y + (to.y - from.y) * share;
  return { ...from, x, y, aim: from.aim + angleBetween(from.aim, to.aim) * share };
}

/** Makes the picture: the player's fighter as predicted, and the rest a little in the past. */
export class Timeline {
  readonly field: Field;
  /** The newest known, not delayed. */
  board: Scoreboard = Scoreboard.fill();

  readonly #battle: Battle;
  readonly #tickMs: number;
  readonly #bullets = new Map<number, { state: Bullet; goneMs: number }>();
  #bursts: Burst[] = [];

  constructor(battle: Battle) {
    this.#battle = battle;
    this.field = fieldOf(battle.content);
    this.#tickMs = 1000 / battle.tickRate;
    const burst = ({ x, y }: Point, team: number, kind: Burst["kind"], ms = this.now) => this.#bursts.push({ x, y, team, kind, ms });
    battle.onChange(Scoreboard, ({ state }) => (this.board = state));
    battle.onChange(Fighter, ({ state, before }) => {
      if (before && state.nextDashMs > before.state.nextDashMs) burst(before.state, state.team, "dash", this.now - this.#tickMs);
    });
    battle.onChange(Bullet, ({ kind, id, state }) => {
      const seconds = state.range / Math.hypot(state.speedX, state.speedY);
      const landsMs = state.firedMs + 1000 * seconds;
      this.#bullets.set(id, { state, goneMs: kind === "removed" ? Math.min(this.now, landsMs) : landsMs });
      if (kind === "removed" && landsMs < this.now) {
        burst({ x: state.x + state.speedX * seconds, y: state.y + state.speedY * seconds }, state.team, "wall", landsMs);
      }
    });
    battle.on("restored", () => {
      this.#bullets.clear();
      this.#bursts = [];
    });
    battle.onEvent(Hit, (hit) => {
      burst(hit, battle.roster.find((p) => p.playerId === hit.victim)?.team ?? 0, hit.fatal ? "down" : "hit");
    });
  }

  /** The battle's time, as near as we can tell. */
  get now(): number {
    return Math.max(this.#battle.tick, this.#battle.shownTick) * this.#tickMs;
  }

  /** The player's fighter, with the inputs that the server has yet to answer. */
  get me(): Entity<Fighter> | undefined {
    const { field } = this;
    const mine = this.#battle.entities(Fighter).find((f) => f.owner === this.#battle.playerId);
    if (!mine) return mine;
    const state = this.#battle.predicted(Fighter, mine.id, (fighter, input) => replay(field, this.#tickMs, fighter, input));
    return state && { ...mine, state };
  }

  /** ahead is the part of a step by which the player has walked since its last. */
  scene(ahead: Point): Scene {
    const ms = this.#battle.shownTick * this.#tickMs;
    const { me, field } = this;
    if (me) stride(field, this.#tickMs, me.state, ahead);
    this.#bursts = this.#bursts.filter((b) => ms < b.ms + burstMs);
    for (const [id, { goneMs }] of this.#bullets) if (goneMs <= ms) this.#bullets.delete(id);
    return {
      ms,
      fighters: this.#battle.interpolated(Fighter, blend).map((f) => (f.id === me?.id ? me : f)),
      pickups: this.#battle.entities(Pickup).map((p) => p.state),
      bullets: [...this.#bullets.values()].map((b) => b.state).filter((b) => b.firedMs <= ms),
      bursts: this.#bursts.filter((b) => b.ms <= ms),
    };
  }
}
