import { MusterError } from "./error.js";
import { type Any, type Message } from "./message.js";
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
export interface Delta {
    tick?: number;
    entities?: {
        id?: number;
        owner?: string;
        state: Any;
    }[];
    removed?: number[];
}
/** Gets what the server sends unasked, in order. */
export interface Receiver {
    event(message: Message): void;
    delta?(delta: Delta): void;
    refusal?(error: MusterError): void;
    close(reason: MusterError): void;
}
/** One connection to one door: handshake, sequence numbers, heartbeats and requests. */
export declare class Link {
    #private;
    nodeId: string;
    receiver: Receiver | undefined;
    /** Why the link closed, once it has. */
    error: MusterError | undefined;
    /** Resolves at the Welcome. unreachable is the message for a door that cannot be dialled. */
    static open(url: string, pass: string, unreachable: string, Socket?: SocketConstructor): Promise<Link>;
    private constructor();
    /** Resolves with the answer's fields. */
    request(message: Message, entity?: number): Promise<object | undefined>;
    /** With id 0, only a failure is answered. Throws if the message cannot be sent. */
    send(message: Message, entity: number, id?: number): void;
    /** Tells the server why, and ends the link. */
    close(reason?: MusterError): void;
    /**
     * Keeps input back until the next task, so that code awaiting a promise that
     * was just resolved can add its listeners first. Node.js delivers several
     * messages in one task. A timer would be throttled in a background tab.
     */
    hold(): void;
}
