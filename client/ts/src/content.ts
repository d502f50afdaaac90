import { MusterError } from "./error.js";
import { Reader, utf8 } from "./reader.js";

const format = 1;
const kinds = { table: 1, map: 2, file: 3 };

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
    readonly tiles: readonly { readonly id: number; readonly class: string; readonly properties: Properties }[];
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
  readonly points: readonly { readonly x: number; readonly y: number }[];
  readonly tile: number;
  readonly properties: Properties;
}

function* fieldsOf(message: Uint8Array): Generator<[number, Uint8Array]> {
  for (const reader = new Reader(message); reader.left > 0; ) {
    const tag = reader.varint();
    yield [tag >>> 3, reader.value(tag & 7)];
  }
}

const numberOf = (varint?: Uint8Array) => (varint ? new Reader(varint).varint() : 0);

/** One version of the game's tables, maps and files. What it returns is shared, so do not change it. */
export class Content {
  readonly #items = new Map<string, Uint8Array>();
  readonly #parsed = new Map<string, unknown>();
  readonly #indexes = new Map<string, Map<unknown, unknown>>();

  /** version is empty for a game without data. */
  constructor(
    readonly version = "",
    packed: Uint8Array = new Uint8Array(),
  ) {
    for (const [field, value] of fieldsOf(packed)) {
      if (field === 1 && numberOf(value) > format) throw new MusterError("version_mismatch", "the game's data has a newer format; update the game");
      if (field !== 2) continue;
      const item = new Map(fieldsOf(value));
      this.#items.set(`${numberOf(item.get(1))} ${utf8(item.get(2) ?? new Uint8Array())}`, item.get(3) ?? new Uint8Array());
    }
  }

  /** In the designer's order. It throws "not_found" for a table that the data lacks. */
  rows<Row>({ table }: Table<Row>): readonly Row[] {
    return this.#json("table", table) as Row[];
  }

  row<Row extends { readonly id: unknown }>(table: Table<Row>, id: Row["id"]): Row | undefined {
    const index = this.#indexes.get(table.table) ?? new Map(this.rows(table).map((row) => [row.id, row]));
    this.#indexes.set(table.table, index);
    return index.get(id) as Row | undefined;
  }

  /** It throws "not_found" for a map that the data lacks. */
  map(name: string): GameMap {
    return this.#json("map", name) as GameMap;
  }

  /** By its path in the data folder, such as "nav/town.bin". */
  file(name: string): Uint8Array | undefined {
    return this.#items.get(`${kinds.file} ${name}`);
  }

  #json(kind: "table" | "map", name: string): unknown {
    const key = `${kinds[kind]} ${name}`;
    const data = this.#items.get(key);
    if (!data) throw new MusterError("not_found", `the game's data has no ${kind} ${name}`);
    if (!this.#parsed.has(key)) this.#parsed.set(key, JSON.parse(utf8(data)));
    return this.#parsed.get(key);
  }
}
