import { fieldOf } from "./level.js";
import { Bullet, Fighter, Hit, Pickup, Scoreboard } from "./messages.js";
import { replay, stride } from "./predict.js";
export const burstMs = 600;
export function angleBetween(from, to) {
    return Math.atan2(Math.sin(to - from), Math.cos(to - from));
}
function blend(from, to, share) {
    if (from.health === 0)
        return from; // a respawn is a jump
    const x = from.x + (to.x - from.x) * share;
    const y = from.y + (to.y - from.y) * share;
    return { ...from, x, y, aim: from.aim + angleBetween(from.aim, to.aim) * share };
}
/** Makes the picture: the player's fighter as predicted, and the rest a little in the past. */
export class Timeline {
    field;
    /** The newest known, not delayed. */
    board = Scoreboard.fill();
    #battle;
    #tickMs;
    #bullets = new Map();
    #bursts = [];
    constructor(battle) {
        this.#battle = battle;
        this.field = fieldOf(battle.content);
        this.#tickMs = 1000 / battle.tickRate;
        const burst = ({ x, y }, team, kind, ms = this.now) => this.#bursts.push({ x, y, team, kind, ms });
        battle.onChange(Scoreboard, ({ state }) => (this.board = state));
        battle.onChange(Fighter, ({ state, before }) => {
            if (before && state.nextDashMs > before.state.nextDashMs)
                burst(before.state, state.team, "dash", this.now - this.#tickMs);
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
    get now() {
        return Math.max(this.#battle.tick, this.#battle.shownTick) * this.#tickMs;
    }
    /** The player's fighter, with the inputs that the server has yet to answer. */
    get me() {
        const { field } = this;
        const mine = this.#battle.entities(Fighter).find((f) => f.owner === this.#battle.playerId);
        if (!mine)
            return mine;
        const state = this.#battle.predicted(Fighter, mine.id, (fighter, input) => replay(field, this.#tickMs, fighter, input));
        return state && { ...mine, state };
    }
    /** ahead is the part of a step by which the player has walked since its last. */
    scene(ahead) {
        const ms = this.#battle.shownTick * this.#tickMs;
        const { me, field } = this;
        if (me)
            stride(field, this.#tickMs, me.state, ahead);
        this.#bursts = this.#bursts.filter((b) => ms < b.ms + burstMs);
        for (const [id, { goneMs }] of this.#bullets)
            if (goneMs <= ms)
                this.#bullets.delete(id);
        return {
            ms,
            fighters: this.#battle.interpolated(Fighter, blend).map((f) => (f.id === me?.id ? me : f)),
            pickups: this.#battle.entities(Pickup).map((p) => p.state),
            bullets: [...this.#bullets.values()].map((b) => b.state).filter((b) => b.firedMs <= ms),
            bursts: this.#bursts.filter((b) => b.ms <= ms),
        };
    }
}
