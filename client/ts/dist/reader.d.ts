/** Reads protobuf's wire types. It throws a RangeError at anything malformed. */
export declare class Reader {
    #private;
    constructor(data: Uint8Array);
    /** How many bytes are unread. */
    get left(): number;
    /** The bytes of one varint. */
    varintBytes(): Uint8Array;
    /** Exact up to 2 ** 53. */
    varint(): number;
    /** A length, and so many bytes. */
    bytes(): Uint8Array;
    take(size: number): Uint8Array;
    /** What follows a tag of this wire type, without any length. */
    value(wire: number): Uint8Array;
}
export declare function utf8(bytes: Uint8Array): string;
