/** The client's end of replication. docs/replication.md has the format and the rules. */
import { type Delta } from "./frame.js";
import { type Schema } from "./schema.js";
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
declare const kinds: readonly ["handedOver", "spawned", "changed", "removed"];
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
export declare function count(byName: Map<string, Traffic>, name: string, bytes: number): void;
export declare class Mirror {
    #private;
    /** By class. */
    readonly received: Map<string, Traffic>;
    constructor(classes: string[], schemas: Schema[]);
    /** The share of the 32 deltas before the newest that were not applied in their turn. */
    get loss(): number;
    get(id: number): Copy | undefined;
    /** By id. */
    all(): Copy[];
    /** Acknowledges what has been applied. */
    report(): {
        delta: number;
        earlier: number;
        reliable: number;
    };
    /** Returns what has changed, or undefined for a delta that is to be ignored. Throws if it is malformed. */
    apply({ serial, reliable: awaited, changes }: Delta, reliable: boolean): Step[] | undefined;
}
export {};
