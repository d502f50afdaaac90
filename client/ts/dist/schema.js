/** Turns an entity's parts into the JSON form of its message, by the schemas in Joined. */
import { toBase64 } from "./frame.js";
import { utf8 } from "./reader.js";
export class Schemas {
    #byName;
    constructor(schemas) {
        this.#byName = new Map(schemas.map((schema) => [schema.name, schema]));
    }
    decode(name, parts) {
        const byField = new Map();
        for (const part of parts.values()) {
            const list = byField.get(part.field) ?? [];
            byField.set(part.field, list);
            list.push(part);
        }
        const fields = [];
        for (const field of this.#byName.get(name)?.fields ?? []) {
            const values = byField
                .get(field.number)
                ?.sort(byKey)
                .map(({ value }) => (value instanceof Map ? this.decode(field.message, value) : scalar(field, value)));
            if (!values)
                continue;
            if (this.#byName.get(field.message)?.mapEntry) {
                const entries = values;
                fields.push([field.name, Object.fromEntries(entries.map(({ key, value }) => [key, value]))]);
            }
            else {
                fields.push([field.name, field.repeated ? values : values[0]]);
            }
        }
        return Object.fromEntries(fields);
    }
}
function byKey({ key: a }, { key: b }) {
    const at = a.findIndex((byte, i) => byte !== b[i]);
    return a.length - b.length || (a[at] ?? 0) - (b[at] ?? 0);
}
function scalar({ type, values }, bytes) {
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    switch (type) {
        case "string":
            return utf8(bytes);
        case "bytes":
            return toBase64(bytes);
        case "float":
            return shortest(view.getFloat32(0, true));
        case "double":
            return view.getFloat64(0, true);
        case "fixed32":
            return view.getUint32(0, true);
        case "sfixed32":
            return view.getInt32(0, true);
        case "fixed64":
            return String(view.getBigUint64(0, true));
        case "sfixed64":
            return String(view.getBigInt64(0, true));
    }
    let number = bytes.reduceRight((sum, byte) => (sum << 7n) | BigInt(byte & 0x7f), 0n);
    if (type === "bool")
        return number !== 0n;
    if (type.startsWith("sint"))
        number = (number >> 1n) ^ -(number & 1n);
    else if (!type.startsWith("uint"))
        number = BigInt.asIntN(64, number);
    if (type.endsWith("64"))
        return String(number);
    return values?.[String(number)] ?? Number(number);
}
/** The shortest decimal that is this 32-bit float, so that 0.1 stays 0.1. */
function shortest(float) {
    for (let digits = 6; digits < 10 && float !== 0; digits++) {
        const short = Number(float.toPrecision(digits));
        if (Math.fround(short) === float)
            return short;
    }
    return float;
}
