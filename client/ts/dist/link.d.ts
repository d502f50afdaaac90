import { type Chunk } from "./channels.js";
import { MusterError } from "./error.js";
import { type Delta, type Frame } from "./frame.js";
import { type Message } from "./message.js";
import { type Trail } from "./trail.js";
import { Hop } from "./wire.js";
export type { Chunk, Delta, Frame };
/** The part of a WebSocket that the SDK uses. */
export interface Socket {
    readonly bufferedAmount: number;
    send(data: string): void;
    close(): void;
    addEventListener(type: "open" | "close" | "error", listener: () => void): void;
    addEventListener(type: "message", listener: (event: {
        data: unknown;
    }) => void): void;
}
export type SocketConstructor = new (url: string, subprotocol: string) => Socket;
/** A hop that was taken. */
export interface Visit {
    readonly role: "login" | "lobby" | "battle";
    readonly nodeId: string;
    /** The node's PublicAddr; for Login, the HOST:PORT that was dialled. */
    readonly address: string;
    readonly url: string;
}
/** A link's traffic so far. A packet is a frame, and bytes are counted as characters. */
export interface LinkStats {
    packetsIn: number;
    packetsOut: number;
    bytesIn: number;
    bytesOut: number;
    /** The smoothed round-trip time, or 0 before the first was measured. */
    rttMs: number;
    /** Whether the link is waiting for a new socket. */
    suspended: boolean;
    /** The sockets after the first. */
    resumes: number;
    /** Those of them that were at another node than the one before. */
    moves: number;
    /** Bytes of reliable chunks that wait to be sent. Sending fails past 1 MiB. */
    queuedChunkBytes: number;
}
/** Gets what the server sends unasked, in order. */
export interface Receiver {
    event(message: Message): void;
    delta?(delta: Delta): void;
    refusal?(error: MusterError): void;
    /** If present, gets each unreliable frame but chunks in place of the methods above. */
    unreliable?(frame: Frame): void;
    chunk?(chunk: Chunk): void;
    /** The link has lost its socket, or has one again. */
    suspended?(suspended: boolean): void;
    /** The link has been resumed at another node. */
    moved?(to: Hop): void;
    close(reason: MusterError): void;
}
/** One link to one door, on one socket after another: handshake, resume, heartbeats and requests. */
export declare class Link {
    #private;
    nodeId: string;
    receiver: Receiver | undefined;
    /** Why the link closed, once it has. */
    error: MusterError | undefined;
    /** Leads to a link that has moved while it had no socket. */
    trail: Trail | undefined;
    /** Resolves at the Welcome. unreachable is the message for a door that cannot be dialled. */
    static open(url: string, pass: string, unreachable: string, Socket?: SocketConstructor): Promise<Link>;
    private constructor();
    get stats(): LinkStats;
    /** Estimates the server's clock, in milliseconds since 1970. */
    serverTime(): number;
    /** Resolves with the answer's fields. */
    request(message: Message, entity?: number, seenTick?: number): Promise<object | undefined>;
    /** With id 0, only a failure is answered. Throws if the message cannot be sent. */
    send(message: Message, entity: number, id?: number, seenTick?: number): void;
    /** Sends a frame that is at most 1150 bytes as protobuf, under a key from 1 to 63. */
    sendUnreliable(key: number, frame: Frame): void;
    /** Sends on a custom channel. Throws for a chunk that is too large, or while too many wait. */
    sendChunk(channel: number, data: Uint8Array, reliable: boolean): void;
    /** Says no goodbye when the page goes, so that a reloaded one finds the player still there. */
    outlivePage(): void;
    /** Tells the server why, and ends the link. */
    close(reason?: MusterError): void;
    /**
     * Keeps input back until the next task, so that code awaiting a promise that
     * was just resolved can add its listeners first. Node.js delivers several
     * messages in one task. A timer would be throttled in a background tab. The steps in
     * first go ahead of all that is held.
     */
    hold(first?: (() => void)[]): void;
}
