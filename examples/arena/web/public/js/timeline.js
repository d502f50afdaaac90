import { Bullet, Field, Fighter, Hit, Pickup, Scoreboard, Wall } from "./messages.js";
/** How many ticks the picture is behind the server, so that there are two states to blend. */
const delayTicks = 1.4;
export const burstMs = 600;
export function angleBetween(from, to) {
    return Math.atan2(Math.sin(to - from), Math.cos(to - from));
}
/** Keeps a battle's last few states, and blends them into a smooth picture. */
export class Timeline {
    field;
    /** These two are the newest known, not delayed. */
    board = Scoreboard.fill();
    me;
    #battle;
    #tickMs;
    #bullets = new Map();
    #snapshots = [];
    #bursts = [];
    /** The battle's clock minus ours, once it runs. */
    #offset;
    constructor(battle) {
        this.#battle = battle;
        this.#tickMs = 1000 / battle.tickRate;
        battle.on("tick", (tick) => this.#record(tick * this.#tickMs));
        battle.onEvent(Hit, ({ x, y, victim, fatal }) => {
            const team = battle.roster.find((p) => p.playerId === victim)?.team ?? 0;
            this.#bursts.push({ x, y, team, ms: battle.tick * this.#tickMs, kind: fatal ? "down" : "hit" });
        });
    }
    /** The battle's time, as near as we can tell. */
    get now() {
        return this.#offset === undefined ? 0 : performance.now() + this.#offset;
    }
    scene() {
        const ms = this.now - delayTicks * this.#tickMs;
        const next = this.#snapshots.find((s) => s.ms > ms) ?? this.#snapshots.at(-1);
        if (!next)
            return undefined;
        const last = this.#snapshots.filter((s) => s.ms <= ms).at(-1) ?? next;
        const share = next === last ? 0 : (ms - last.ms) / (next.ms - last.ms);
        const fighters = last.fighters.map((fighter) => {
            const from = fighter.state;
            const to = next.fighters.find((f) => f.id === fighter.id)?.state;
            if (!to || from.health === 0)
                return fighter; // a respawn is a jump
            const x = from.x + (to.x - from.x) * share;
            const y = from.y + (to.y - from.y) * share;
            return { ...fighter, state: { ...from, x, y, aim: from.aim + angleBetween(from.aim, to.aim) * share } };
        });
        return {
            ms,
            fighters,
            pickups: last.pickups,
            bullets: [...this.#bullets.values()].filter((b) => b.state.firedMs <= ms && ms < b.goneMs).map((b) => b.state),
            bursts: this.#bursts.filter((b) => b.ms <= ms && ms < b.ms + burstMs),
        };
    }
    #record(ms) {
        const battle = this.#battle;
        const field = this.field ? undefined : battle.entities(Field)[0]?.state;
        if (field)
            this.field = { ...field, walls: field.walls.map((wall) => Wall.fill(wall)) };
        this.board = battle.entities(Scoreboard)[0]?.state ?? this.board;
        const fighters = battle.entities(Fighter);
        this.me = fighters.find((f) => f.owner === battle.playerId);
        const previous = this.#snapshots.at(-1);
        if (ms > (previous?.ms ?? 0))
            this.#setClock(ms);
        for (const { id, state } of previous?.fighters ?? []) {
            const dashed = fighters.some((f) => f.id === id && f.state.nextDashMs > state.nextDashMs);
            if (dashed)
                this.#bursts.push({ x: state.x, y: state.y, team: state.team, ms: ms - this.#tickMs, kind: "dash" });
        }
        this.#recordBullets(ms);
        const kept = ms - 2 * burstMs;
        this.#bursts = this.#bursts.filter((b) => b.ms > kept);
        this.#snapshots = this.#snapshots.filter((s) => s.ms > kept && s.ms < ms);
        // A tick without a delta changed nothing, so movement begins one tick ago.
        if (previous && ms - previous.ms > 1.5 * this.#tickMs)
            this.#snapshots.push({ ...previous, ms: ms - this.#tickMs });
        this.#snapshots.push({ ms, fighters, pickups: battle.entities(Pickup).map((p) => p.state) });
    }
    /** A delta can be late but never early, so an early one moves the clock more. */
    #setClock(ms) {
        const sample = ms - performance.now();
        const offset = this.#offset ?? sample;
        this.#offset = offset + (sample - offset) * (sample > offset ? 0.5 : 0.05);
    }
    #recordBullets(ms) {
        const flying = this.#battle.entities(Bullet);
        for (const { id, state } of flying)
            if (!this.#bullets.has(id))
                this.#bullets.set(id, { state, goneMs: Infinity });
        for (const [id, bullet] of this.#bullets) {
            if (bullet.goneMs < ms - burstMs)
                this.#bullets.delete(id);
            if (bullet.goneMs !== Infinity || flying.some((b) => b.id === id))
                continue;
            const { x, y, speedX, speedY, firedMs, range, team } = bullet.state;
            const seconds = range / Math.hypot(speedX, speedY);
            bullet.goneMs = Math.min(ms, firedMs + 1000 * seconds);
            if (bullet.goneMs < ms) {
                this.#bursts.push({ x: x + speedX * seconds, y: y + speedY * seconds, team, ms: bullet.goneMs, kind: "wall" });
            }
        }
    }
}
