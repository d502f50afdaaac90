import { MusterError } from "./error.js";
import { pack } from "./message.js";
const maxInputs = 256;
/** Leaves room in a report for the acknowledgement. */
const maxCallBytes = 1068;
/** What a client tells a battle on the unreliable channel: acknowledgements, inputs and calls that may be lost. */
export class Inputs {
    #mirror;
    #player;
    #waitMs;
    #send;
    /** Holds each input until the server has it and the entity's state includes it. */
    #pending = [];
    #numbered;
    #confirmed;
    #unacknowledged = false;
    #timer;
    constructor(mirror, joined, send) {
        this.#mirror = mirror;
        this.#player = joined.playerId;
        this.#waitMs = 1500 / joined.tickRate;
        this.#numbered = this.#confirmed = joined.input;
        this.#send = send;
    }
    /** Throws a MusterError if the call cannot be made. */
    add(entity, message, seenTick, numbered) {
        const packed = JSON.stringify(pack(message));
        const size = 16 + new TextEncoder().encode(packed).length;
        if (size > maxCallBytes)
            throw new MusterError("too_large", `a ${message.type} of ${size} bytes is too large for this channel; use send`);
        const entry = { call: { input: 0, entity, message: JSON.parse(packed), seenTick }, message: structuredClone(message), size };
        if (!numbered) {
            this.#report(entry);
            return;
        }
        if (this.#pending.length >= maxInputs)
            throw new MusterError("rate_limited", `${maxInputs} inputs are unanswered; wait for the network`);
        entry.call.input = ++this.#numbered;
        this.#pending.push(entry);
        this.#report();
    }
    /** Follows each delta that was applied. */
    confirm(input) {
        this.#confirmed = Math.max(this.#confirmed, input);
        this.#pending = this.#pending.filter(({ call }) => {
            const entity = this.#mirror.get(call.entity);
            return call.input > this.#confirmed || (entity?.owner === this.#player && call.input > entity.input);
        });
        this.#unacknowledged = true;
        if (this.#timer === undefined)
            this.#report();
    }
    /** The inputs on an entity that its state does not include yet, oldest first. */
    after({ id, input }) {
        return this.#pending.filter(({ call }) => call.entity === id && call.input > input).map(({ message }) => message);
    }
    stop() {
        clearTimeout(this.#timer);
    }
    /** After a call, acknowledgements wait a little for the next, so that a client that makes one every tick sends nothing else. */
    #report(extra) {
        let room = maxCallBytes - (extra?.size ?? 0);
        const calls = this.#pending
            .filter(({ call, size }) => call.input > this.#confirmed && (room -= size) >= 0)
            .map(({ call }) => call);
        if (extra)
            calls.push(extra.call);
        this.#unacknowledged = false;
        if (calls.length > 0) {
            clearTimeout(this.#timer);
            this.#timer = setTimeout(() => {
                this.#timer = undefined;
                if (this.#unacknowledged || this.#confirmed < this.#numbered)
                    this.#report();
            }, this.#waitMs);
        }
        this.#send({ ...this.#mirror.report(), calls });
    }
}
