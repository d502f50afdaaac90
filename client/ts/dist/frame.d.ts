/** The frames of link.proto in JSON, and the limits of a link. */
import type { WireError } from "./error.js";
import type { Any } from "./message.js";
import type { Hop } from "./wire.js";
export declare const version = 1;
export declare const subprotocol = "muster.v1.json";
export declare const maxFrameBytes: number;
/** The highest key of the game's unreliable frames. Channels have the keys above. */
export declare const maxKey = 63;
export interface Delta {
    tick?: number;
    serial?: number;
    reliable?: number;
    input?: number;
    /** In base64. */
    changes?: string;
    events?: Any[];
}
export interface Welcome {
    nodeId?: string;
    heartbeatMs?: number;
    resume?: string;
    graceMs?: number;
}
export interface WireChunk {
    channel?: number;
    /** In base64. */
    data?: string;
    unreliable?: boolean;
}
/** 64-bit integers are strings. */
export interface Frame {
    seq?: string;
    ack?: string;
    key?: number;
    serial?: string;
    hello?: {
        version: number;
        pass?: string;
        resume?: string;
    };
    welcome?: Welcome;
    ping?: {
        token?: string;
    };
    pong?: {
        token?: string;
        clockUs?: string;
    };
    close?: WireError;
    moved?: Partial<Hop>;
    request?: {
        id: number;
        message: Any;
        entity: number;
        seenTick?: number;
    };
    response?: {
        id?: number;
        message?: Any;
        error?: WireError;
    };
    event?: Any;
    delta?: Delta;
    report?: object;
    chunk?: WireChunk;
    credit?: {
        bytes?: number;
    };
}
export declare function isReliable(frame: Frame): boolean;
export declare function toBase64(data: Uint8Array): string;
export declare function fromBase64(text?: string): Uint8Array;
