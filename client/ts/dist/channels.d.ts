import { type Frame, type WireChunk } from "./frame.js";
/** A piece of a raw stream, such as voice or a file. */
export interface Chunk {
    /** 0 to 63. The game decides what each one means. */
    readonly channel: number;
    readonly data: Uint8Array;
    readonly reliable: boolean;
}
interface Outlet {
    reliable(frame: Frame): void;
    unreliable(key: number, frame: Frame): void;
}
/** The flow control of custom channels: only a window of reliable chunks is ever ahead of game traffic. */
export declare class Channels {
    #private;
    private readonly outlet;
    /** The cost of the reliable chunks that wait for the window. */
    queued: number;
    constructor(outlet: Outlet);
    send({ channel, data, reliable }: Chunk, now: number): void;
    /** The server has consumed this much. */
    credit(bytes: number): void;
    /** Decodes a chunk from the server, and gives credit for it. */
    receive({ channel, data, unreliable }: WireChunk): Chunk;
}
export {};
