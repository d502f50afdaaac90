/** Reads our own messages from protobuf's JSON, which omits zero values and quotes 64-bit integers. */
import { fromWire } from "./error.js";
export const text = (value) => value ?? "";
export const flag = Boolean;
/** The server keeps 64-bit integers within 2^53, so none loses a digit. */
export const number = (value) => Number(value ?? 0);
export const failure = (value) => fromWire(value ?? {});
export function list(read) {
    return (value) => (value ?? []).map(read);
}
export function map(read) {
    return (value) => Object.fromEntries(Object.entries(value ?? {}).map(([key, item]) => [key, read(item)]));
}
/** An enum, in lower case and without its prefix. zero names the value that is omitted. */
export function choice(prefix, zero) {
    return (value) => (typeof value === "string" ? value.slice(prefix.length).toLowerCase() : zero);
}
export function nested(type) {
    return (value) => type.fill(value ?? {});
}
export function optional(read) {
    return (value) => (value === undefined ? undefined : read(value));
}
/** Declares a message of package muster.v1 by how each field is read. */
export function shape(name, readers) {
    const fields = Object.entries(readers);
    return {
        name: `muster.v1.${name}`,
        fill: (given = {}) => Object.fromEntries(fields.map(([key, read]) => [key, read(given[key])])),
    };
}
