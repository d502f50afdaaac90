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
export declare class Schemas {
    #private;
    constructor(schemas: Schema[]);
    decode(name: string | undefined, parts: Parts): Record<string, unknown>;
}
export {};
