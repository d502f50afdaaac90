import { MusterError } from "./error.js";
import { fromBase64, maxKey, toBase64 } from "./frame.js";
const maxChannel = 63;
const maxChunk = 8 * 1024;
const maxUnreliableChunk = 1100;
const windowBytes = 32 * 1024;
const minCost = 512;
const maxQueued = 1024 * 1024;
const unreliablePerSecond = 100;
/** The flow control of custom channels: only a window of reliable chunks is ever ahead of game traffic. */
export class Channels {
    outlet;
    /** The cost of the reliable chunks that wait for the window. */
    queued = 0;
    #waiting = [];
    #inFlight = 0;
    #spentUntil = 0;
    constructor(outlet) {
        this.outlet = outlet;
    }
    send({ channel, data, reliable }, now) {
        const limit = reliable ? maxChunk : maxUnreliableChunk;
        if (!(Number.isInteger(channel) && channel >= 0 && channel <= maxChannel)) {
            throw new MusterError("invalid", `a channel is 0 to ${maxChannel}`);
        }
        if (data.length > limit)
            throw new MusterError("too_large", `such a chunk may hold at most ${limit} bytes; split it`);
        const chunk = { channel, data: toBase64(data) };
        if (!reliable) {
            const next = Math.max(this.#spentUntil, now) + 1000 / unreliablePerSecond;
            if (next - now > 1000)
                return;
            this.#spentUntil = next;
            this.outlet.unreliable(maxKey + 1 + channel, { chunk: { ...chunk, unreliable: true } });
            return;
        }
        const cost = Math.max(data.length, minCost);
        if (this.queued + cost > maxQueued) {
            throw new MusterError("rate_limited", `${this.queued} bytes of chunks wait for the server; send the rest later`);
        }
        this.#waiting.push({ chunk, cost });
        this.queued += cost;
        this.credit(0);
    }
    /** The server has consumed this much. */
    credit(bytes) {
        this.#inFlight -= bytes;
        for (let next; (next = this.#waiting[0]) && this.#inFlight + next.cost <= windowBytes; this.#waiting.shift()) {
            this.queued -= next.cost;
            this.#inFlight += next.cost;
            this.outlet.reliable({ chunk: next.chunk });
        }
    }
    /** Decodes a chunk from the server, and gives credit for it. */
    receive({ channel = 0, data, unreliable }) {
        const chunk = { channel, data: fromBase64(data), reliable: !unreliable };
        if (chunk.reliable)
            this.outlet.reliable({ credit: { bytes: Math.max(chunk.data.length, minCost) } });
        return chunk;
    }
}
