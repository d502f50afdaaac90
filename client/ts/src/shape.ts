/** Reads our own messages from protobuf's JSON, which omits zero values and quotes 64-bit integers. */
import { fromWire, type MusterError } from "./error.js";
import type { MessageType } from "./message.js";

/** Takes a field's value, or undefined if it was omitted. */
export type Read<T> = (value: unknown) => T;

export const text: Read<string> = (value) => (value as string | undefined) ?? "";
export const flag: Read<boolean> = Boolean;
/** The server keeps 64-bit integers within 2^53, so none loses a digit. */
export const number: Read<number> = (value) => Number(value ?? 0);
export const failure: Read<MusterError> = (value) => fromWire(value ?? {});

export function list<T>(read: Read<T>): Read<T[]> {
  return (value) => ((value ?? []) as unknown[]).map(read);
}

export function map<T>(read: Read<T>): Read<Record<string, T>> {
  return (value) => Object.fromEntries(Object.entries(value ?? {}).map(([key, item]) => [key, read(item)]));
}

/** An enum, in lower case and without its prefix. zero names the value that is omitted. */
export function choice<T extends string>(prefix: string, zero: NoInfer<T>): Read<T> {
  return (value) => (typeof value === "string" ? (value.slice(prefix.length).toLowerCase() as T) : zero);
}

export function nested<T>(type: MessageType<T>): Read<T> {
  return (value) => type.fill(value ?? {});
}

export function optional<T>(read: Read<T>): Read<T | undefined> {
  return (value) => (value === undefined ? undefined : read(value));
}

/** Declares a message of package muster.v1 by how each field is read. */
export function shape<T>(name: string, readers: { [K in keyof T]-?: Read<T[K]> }): MessageType<T> {
  const fields = Object.entries<Read<unknown>>(readers);
  return {
    name: `muster.v1.${name}`,
    fill: (given = {}) => Object.fromEntries(fields.map(([key, read]) => [key, read((given as Record<string, unknown>)[key])])) as T,
  };
}
