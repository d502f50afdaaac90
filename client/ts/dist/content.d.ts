/** Names a table. `muster gen` writes one for each. */
export interface Table<Row> {
    readonly table: string;
    /** Only carries the type. */
    readonly row?: Row;
}
/** Tiled's custom properties. */
export type Properties = Readonly<Record<string, unknown>>;
/** A Tiled map. Positions are in pixels from its top left corner, and its width and height in tiles. */
export interface GameMap {
    readonly orientation: string;
    readonly width: number;
    readonly height: number;
    readonly tile_width: number;
    readonly tile_height: number;
    readonly properties: Properties;
    /** In drawing order. One inside a group is named GROUP/LAYER. */
    readonly layers: readonly MapLayer[];
    readonly tilesets: readonly {
        readonly name: string;
        readonly first: number;
        /** Those that have a class or properties, by their global ids. */
        readonly tiles: readonly {
            readonly id: number;
            readonly class: string;
            readonly properties: Properties;
        }[];
    }[];
}
export interface MapLayer {
    readonly name: string;
    readonly class: string;
    readonly properties: Properties;
    /** A global tile id for each cell, row by row, or 0. Its top four bits are Tiled's flips. */
    readonly tiles: readonly number[];
    readonly objects: readonly MapObject[];
}
export interface MapObject {
    readonly id: number;
    readonly name: string;
    readonly class: string;
    readonly shape: "rectangle" | "ellipse" | "point" | "polygon" | "polyline" | "tile" | "text";
    readonly x: number;
    readonly y: number;
    readonly width: number;
    readonly height: number;
    /** In degrees clockwise, around x and y. */
    readonly rotation: number;
    /** The corners of a polygon or a polyline, from x and y. */
    readonly points: readonly {
        readonly x: number;
        readonly y: number;
    }[];
    readonly tile: number;
    readonly properties: Properties;
}
/** One version of the game's tables, maps and files. What it returns is shared, so do not change it. */
export declare class Content {
    #private;
    readonly version: string;
    /** version is empty for a game without data. */
    constructor(version?: string, packed?: Uint8Array);
    /** In the designer's order. It throws "not_found" for a table that the data lacks. */
    rows<Row>({ table }: Table<Row>): readonly Row[];
    row<Row extends {
        readonly id: unknown;
    }>(table: Table<Row>, id: Row["id"]): Row | undefined;
    /** It throws "not_found" for a map that the data lacks. */
    map(name: string): GameMap;
    /** By its path in the data folder, such as "nav/town.bin". */
    file(name: string): Uint8Array | undefined;
}
