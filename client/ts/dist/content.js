import { MusterError } from "./error.js";
import { Reader, utf8 } from "./reader.js";
const format = 1;
const kinds = { table: 1, map: 2, file: 3 };
function* fieldsOf(message) {
    for (const reader = new Reader(message); reader.left > 0;) {
        const tag = reader.varint();
        yield [tag >>> 3, reader.value(tag & 7)];
    }
}
const numberOf = (varint) => (varint ? new Reader(varint).varint() : 0);
/** One version of the game's tables, maps and files. What it returns is shared, so do not change it. */
export class Content {
    version;
    #items = new Map();
    #parsed = new Map();
    #indexes = new Map();
    /** version is empty for a game without data. */
    constructor(version = "", packed = new Uint8Array()) {
        this.version = version;
        for (const [field, value] of fieldsOf(packed)) {
            if (field === 1 && numberOf(value) > format)
                throw new MusterError("version_mismatch", "the game's data has a newer format; update the game");
            if (field !== 2)
                continue;
            const item = new Map(fieldsOf(value));
            this.#items.set(`${numberOf(item.get(1))} ${utf8(item.get(2) ?? new Uint8Array())}`, item.get(3) ?? new Uint8Array());
        }
    }
    /** In the designer's order. It throws "not_found" for a table that the data lacks. */
    rows({ table }) {
        return this.#json("table", table);
    }
    row(table, id) {
        const index = this.#indexes.get(table.table) ?? new Map(this.rows(table).map((row) => [row.id, row]));
        this.#indexes.set(table.table, index);
        return index.get(id);
    }
    /** It throws "not_found" for a map that the data lacks. */
    map(name) {
        return this.#json("map", name);
    }
    /** By its path in the data folder, such as "nav/town.bin". */
    file(name) {
        return this.#items.get(`${kinds.file} ${name}`);
    }
    #json(kind, name) {
        const key = `${kinds[kind]} ${name}`;
        const data = this.#items.get(key);
        if (!data)
            throw new MusterError("not_found", `the game's data has no ${kind} ${name}`);
        if (!this.#parsed.has(key))
            this.#parsed.set(key, JSON.parse(utf8(data)));
        return this.#parsed.get(key);
    }
}
