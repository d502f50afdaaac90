/** Reads our own messages from protobuf's JSON, which omits zero values and quotes 64-bit integers. */
import { type MusterError } from "./error.js";
import type { MessageType } from "./message.js";
/** Takes a field's value, or undefined if it was omitted. */
export type Read<T> = (value: unknown) => T;
export declare const text: Read<string>;
export declare const flag: Read<boolean>;
/** The server keeps 64-bit integers within 2^53, so none loses a digit. */
export declare const number: Read<number>;
export declare const failure: Read<MusterError>;
export declare function list<T>(read: Read<T>): Read<T[]>;
export declare function map<T>(read: Read<T>): Read<Record<string, T>>;
/** An enum, in lower case and without its prefix. zero names the value that is omitted. */
export declare function choice<T extends string>(prefix: string, zero: NoInfer<T>): Read<T>;
export declare function nested<T>(type: MessageType<T>): Read<T>;
export declare function optional<T>(read: Read<T>): Read<T | undefined>;
/** Declares a message of package muster.v1 by how each field is read. */
export declare function shape<T>(name: string, readers: {
    [K in keyof T]-?: Read<T[K]>;
}): MessageType<T>;
