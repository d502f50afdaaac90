import { MusterError } from "./error.js";
import { isReliable, maxFrameBytes } from "./frame.js";
/** Numbers a link's frames, and keeps the reliable ones until the server has them. It does no I/O. */
export class Sequence {
    /** The texts of the frames that are not acknowledged, oldest first. */
    unacked = [];
    unackedBytes = 0;
    #newest = new Map();
    #acked = 0;
    #received = 0;
    #serial = 0;
    /** Returns a frame's text. Throws if it is too large, and then uses no number. */
    write(frame) {
        const reliable = isReliable(frame);
        const seq = reliable ? String(this.#acked + this.unacked.length + 1) : undefined;
        const stamp = frame.key ? { serial: String(++this.#serial) } : { seq, ack: String(this.#received) };
        const text = JSON.stringify({ ...frame, ...stamp });
        // A UTF-16 unit takes at most 3 bytes, so short texts need no encoding.
        if (text.length * 3 > maxFrameBytes && new TextEncoder().encode(text).length > maxFrameBytes) {
            throw new MusterError("too_large", `a frame may hold at most ${maxFrameBytes} bytes`);
        }
        if (reliable) {
            this.unacked.push(text);
            this.unackedBytes += text.length;
        }
        return text;
    }
    /** Counts a frame from the server. Returns false for a stale unreliable one; throws for one out of sequence. */
    read(frame) {
        const seq = Number(frame.seq ?? 0);
        const ack = Number(frame.ack ?? 0);
        const sent = this.#acked + this.unacked.length;
        // A frame that is sent again keeps its old ack, but a Welcome says where to go on.
        if (!(ack <= sent) || (frame.welcome && ack < this.#acked))
            throw new RangeError(`ack ${ack} after ${sent} sent`);
        if (seq !== 0 || isReliable(frame)) {
            if (seq !== this.#received + 1)
                throw new RangeError(`seq ${seq} after ${this.#received}`);
            this.#received = seq;
        }
        for (const text of this.unacked.splice(0, Math.max(ack - this.#acked, 0)))
            this.unackedBytes -= text.length;
        this.#acked = Math.max(ack, this.#acked);
        if (!frame.key)
            return true;
        const serial = Number(frame.serial ?? 0);
        if (serial <= (this.#newest.get(frame.key) ?? 0))
            return false;
        this.#newest.set(frame.key, serial);
        return true;
    }
}
