/** How far the picture is behind the deltas, so that there are two states to blend even when one is lost. */
const delayTicks = 2;
const keptVersions = 8;
/** Keeps each entity's last few states, and a clock that runs through them smoothly. */
export class History {
    #tickMs;
    #past = new Map();
    #tick = 0;
    /** When tick 0 would have arrived. */
    #start = 0;
    constructor(tickRate) {
        this.#tickMs = 1000 / tickRate;
    }
    /** The tick of the newest delta. */
    get tick() {
        return this.#tick;
    }
    /** The tick of the delayed picture, with its fraction. */
    shown(now) {
        return this.#tick === 0 ? 0 : Math.max(0, (now - this.#start) / this.#tickMs - delayTicks);
    }
    record(tick, steps, now) {
        if (tick > this.#tick) {
            // A delta can be late but never early, so an early one moves the clock more.
            const off = now - tick * this.#tickMs - this.#start;
            this.#start += this.#tick === 0 ? off : off / (off < 0 ? 2 : 20);
            this.#tick = tick;
        }
        for (const { kind, now: copy } of steps) {
            const older = (this.#past.get(copy.id) ?? []).filter((v) => v.tick < this.#tick).slice(1 - keptVersions);
            if (kind === "removed")
                this.#past.delete(copy.id);
            else
                this.#past.set(copy.id, [...older, { tick: this.#tick, fields: copy.fields }]);
        }
    }
    /** The states on either side of a tick, and how far it is from the first, from 0 to 1. */
    between(id, tick) {
        const past = this.#past.get(id) ?? [];
        const to = past.find((v) => v.tick > tick) ?? past.at(-1);
        const from = past.filter((v) => v.tick <= tick).at(-1) ?? to;
        if (!from || !to || from === to)
            return { from: from?.fields, to: to?.fields, share: 0 };
        // An entity that had been still began to move shortly before it was next sent.
        const start = Math.max(from.tick, to.tick - delayTicks);
        return { from: from.fields, to: to.fields, share: Math.max(0, tick - start) / (to.tick - start) };
    }
}
