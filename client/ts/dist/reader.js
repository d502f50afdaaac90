/** Reads protobuf's wire types. It throws a RangeError at anything malformed. */
export class Reader {
    #data;
    #at = 0;
    constructor(data) {
        this.#data = data;
    }
    /** How many bytes are unread. */
    get left() {
        return this.#data.length - this.#at;
    }
    /** The bytes of one varint. */
    varintBytes() {
        let size = 1;
        while (size <= 10 && (this.#data[this.#at + size - 1] ?? 0) >= 0x80)
            size++;
        if (size > 10)
            throw new RangeError("a varint is too long");
        return this.take(size);
    }
    /** Exact up to 2 ** 53. */
    varint() {
        return this.varintBytes().reduceRight((sum, byte) => sum * 128 + (byte & 0x7f), 0);
    }
    /** A length, and so many bytes. */
    bytes() {
        return this.take(this.varint());
    }
    take(size) {
        if (size > this.left)
            throw new RangeError("a delta is cut short");
        return this.#data.subarray(this.#at, (this.#at += size));
    }
    /** What follows a tag of this wire type, without any length. */
    value(wire) {
        if (wire === 0)
            return this.varintBytes();
        if (wire === 1)
            return this.take(8);
        if (wire === 2)
            return this.bytes();
        if (wire === 5)
            return this.take(4);
        throw new RangeError(`there is no wire type ${wire}`);
    }
}
export function utf8(bytes) {
    return decoder.decode(bytes);
}
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
