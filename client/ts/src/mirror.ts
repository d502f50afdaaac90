/** The client's end of replication. docs/replication.md has the format and the rules. */
import { fromBase64, type Delta } from "./frame.js";
import { Reader, utf8 } from "./reader.js";
import { Schemas, type Parts, type Schema } from "./schema.js";

const [removed, patch, whole, hasInput] = [0, 1, 2, 4];
const [opEnter, opDelete, opSet] = [3, 4, 6];
const maxDepth = 32;
const noKey = new Uint8Array();

/** An entity at one moment. It is never changed. */
export interface Copy {
  readonly id: number;
  /** The class's message name. */
  readonly type: string;
  readonly owner: string;
  /** The number of our last input that the fields include. */
  readonly input: number;
  readonly fields: object;
}

/** A delta's changes are told in this order. */
const kinds = ["handedOver", "spawned", "changed", "removed"] as const;
export type ChangeKind = (typeof kinds)[number];

export interface Step {
  kind: ChangeKind;
  /** For "removed", as it last was. */
  now: Copy;
  before?: Copy | undefined;
}

/** Counts messages, or records of entities, and their bytes. */
export interface Traffic {
  count: number;
  bytes: number;
}

export function count(byName: Map<string, Traffic>, name: string, bytes: number): void {
  const was = byName.get(name);
  byName.set(name, { count: (was?.count ?? 0) + 1, bytes: (was?.bytes ?? 0) + bytes });
}

export class Mirror {
  /** By class. */
  readonly received = new Map<string, Traffic>();

  readonly #classes: string[];
  readonly #schemas: Schemas;
  readonly #held = new Map<number, { copy: Copy; text: string; serial: number; parts: Parts }>();
  /** When each entity was removed, while an overtaken reliable delta could bring it back. */
  readonly #graves = new Map<number, number>();
  #newest = 0;
  #earlier = 0;
  #reliable = 0;
  #awaited = 0;

  constructor(classes: string[], schemas: Schema[]) {
    this.#classes = classes;
    this.#schemas = new Schemas(schemas);
  }

  /** The share of the 32 deltas before the newest that were not applied in their turn. */
  get loss(): number {
    const expected = Math.min(32, this.#newest - 1);
    let missed = 0;
    for (let i = 0; i < expected; i++) missed += 1 - ((this.#earlier >>> i) & 1);
    return missed && missed / expected;
  }

  get(id: number): Copy | undefined {
    return this.#held.get(id)?.copy;
  }

  /** By id. */
  all(): Copy[] {
    return [...this.#held.values()].map(({ copy }) => copy).sort((a, b) => a.id - b.id);
  }

  /** Acknowledges what has been applied. */
  report(): { delta: number; earlier: number; reliable: number } {
    return { delta: this.#newest, earlier: this.#earlier, reliable: this.#reliable };
  }

  /** Returns what has changed, or undefined for a delta that is to be ignored. Throws if it is malformed. */
  apply({ serial = 0, reliable: awaited = 0, changes = "" }: Delta, reliable: boolean): Step[] | undefined {
    const ahead = serial - this.#newest;
    if (ahead > 0) {
      this.#earlier = ahead > 32 ? 0 : (((this.#earlier << 1) | 1) << (ahead - 1)) >>> 0;
      this.#newest = serial;
    } else if (!reliable) {
      return undefined;
    }
    this.#awaited = Math.max(this.#awaited, awaited);

    const steps: Step[] = [];
    for (const from = new Reader(fromBase64(changes)); from.left > 0; ) {
      const step = this.#record(from, serial);
      if (step) steps.push(step);
    }
    if (reliable) this.#reliable = serial;
    if (this.#reliable >= this.#awaited) this.#graves.clear();
    return steps.sort((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind));
  }

  #record(from: Reader, serial: number): Step | undefined {
    const size = from.left;
    const head = from.varint();
    const id = Math.floor(head / 8);
    const kind = head % 4;
    const held = this.#held.get(id);
    const before = held?.copy;
    const type = kind === whole ? this.#classes[from.varint()] : before?.type;
    const owner = kind === whole ? utf8(from.bytes()) : (before?.owner ?? "");
    const input = head % 8 >= hasInput ? from.varint() : 0;
    const changes = kind === removed ? noKey : from.bytes();
    if (kind > whole) throw new RangeError(`there is no kind of record ${kind}`);
    if (type) count(this.received, type, size - from.left);

    if (Math.max(this.#graves.get(id) ?? 0, held?.serial ?? 0) > serial) return undefined;
    if (kind === removed) {
      this.#held.delete(id);
      this.#graves.set(id, serial);
      return before && { kind: "removed", now: before, before };
    }
    if (!type) throw new RangeError(`entity ${id} has no known class`);
    const parts = held && kind === patch ? held.parts : (new Map() as Parts);
    applyPatch(parts, changes, 1);
    const fields = this.#schemas.decode(type, parts);
    const text = JSON.stringify(fields);
    const now = { id, type, owner, input, fields };
    this.#held.set(id, { copy: now, text, serial, parts });
    if (!before) return { kind: "spawned", now };
    if (owner !== before.owner) return { kind: "handedOver", now, before };
    return text === held.text ? undefined : { kind: "changed", now, before };
  }
}

function applyPatch(parts: Parts, changes: Uint8Array, depth: number): void {
  for (const from = new Reader(changes); from.left > 0; ) {
    if (depth > maxDepth) throw new RangeError("a patch nests too deep");
    const tag = from.varint();
    const field = Math.floor(tag / 8);
    const op = tag % 8;
    const key = op === opEnter || op === opDelete || op === opSet ? from.bytes() : noKey;
    const place = `${field}:${key.join()}`;
    if (op === opDelete) {
      parts.delete(place);
    } else if (op === opEnter) {
      const old = parts.get(place)?.value;
      const value = old instanceof Map ? old : (new Map() as Parts);
      applyPatch(value, from.bytes(), depth + 1);
      parts.set(place, { field, key, value });
    } else {
      parts.set(place, { field, key, value: from.value(op === opSet ? from.varint() % 8 : op) });
    }
  }
}
