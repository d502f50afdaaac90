/** Turns an entity's parts into the JSON form of its message, by the schemas in Joined. */
import { toBase64 } from "./frame.js";
import { utf8 } from "./reader.js";

export interface Schema {
  name: string;
  fields?: Field[];
  mapEntry?: boolean;
}

interface Field {
  number: number;
  name: string;
  type: string;
  repeated?: boolean;
  message?: string;
  values?: Record<string, string>;
}

/** A field, an element of a list or an entry of a map. */
export interface Part {
  field: number;
  key: Uint8Array;
  value: Uint8Array | Parts;
}

/** A message's parts, by field and key. */
export type Parts = Map<string, Part>;

export class Schemas {
  readonly #byName: Map<string | undefined, Schema>;

  constructor(schemas: Schema[]) {
    this.#byName = new Map(schemas.map((schema) => [schema.name, schema]));
  }

  decode(name: string | undefined, parts: Parts): Record<string, unknown> {
    const byField = new Map<number, Part[]>();
    for (const part of parts.values()) {
      const list = byField.get(part.field) ?? [];
      byField.set(part.field, list);
      list.push(part);
    }
    const fields: [string, unknown][] = [];
    for (const field of this.#byName.get(name)?.fields ?? []) {
      const values = byField
        .get(field.number)
        ?.sort(byKey)
        .map(({ value }) => (value instanceof Map ? this.decode(field.message, value) : scalar(field, value)));
      if (!values) continue;
      if (this.#byName.get(field.message)?.mapEntry) {
        const entries = values as { key: string; value: unknown }[];
        fields.push([field.name, Object.fromEntries(entries.map(({ key, value }) => [key, value]))]);
      } else {
        fields.push([field.name, field.repeated ? values : values[0]]);
      }
    }
    return Object.fromEntries(fields);
  }
}

function byKey({ key: a }: Part, { key: b }: Part): number {
  const at = a.findIndex((byte, i) => byte !== b[i]);
  return a.length - b.length || (a[at] ?? 0) - (b[at] ?? 0);
}

function scalar({ type, values }: Field, bytes: Uint8Array): unknown {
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
  if (type === "bool") return number !== 0n;
  if (type.startsWith("sint")) number = (number >> 1n) ^ -(number & 1n);
  else if (!type.startsWith("uint")) number = BigInt.asIntN(64, number);
  if (type.endsWith("64")) return String(number);
  return values?.[String(number)] ?? Number(number);
}

/** The shortest decimal that is this 32-bit float, so that 0.1 stays 0.1. */
function shortest(float: number): number {
  for (let digits = 6; digits < 10 && float !== 0; digits++) {
    const short = Number(float.toPrecision(digits));
    if (Math.fround(short) === float) return short;
  }
  return float;
}
