import { attempt, byId, fill, input, make, setText } from "./dom.js";
export class Ranks {
    #session;
    #people;
    #board = byId("board", HTMLSelectElement);
    #season = byId("season", HTMLSelectElement);
    #boards = [];
    constructor(session, people) {
        this.#session = session;
        this.#people = people;
        this.#board.onchange = () => attempt(this.#pickBoard());
        this.#season.onchange = input("around-me").onchange = () => attempt(this.#read());
    }
    async load() {
        this.#boards = await this.#session.boards();
        const chosen = this.#board.value;
        fill("board", this.#boards.map(({ name }) => new Option(name, name, false, name === chosen)));
        await this.#pickBoard();
    }
    #pickBoard() {
        const present = this.#boards.find((board) => board.name === this.#board.value)?.season ?? 1;
        fill("season", Array.from({ length: present }, (_, ago) => new Option(`Season ${present - ago}${ago ? "" : " (now)"}`, String(present - ago))));
        return this.#read();
    }
    async #read() {
        const query = { season: Number(this.#season.value), aroundMe: input("around-me").checked };
        const { entries, own, size } = await this.#session.ranking(this.#board.value, query);
        const cell = (content) => make("td", "", content);
        fill("ranking", entries.map((e) => make("tr", e.playerId === own?.playerId ? "mine" : "", cell(String(e.rank)), cell(this.#people.name(e)), cell(e.score.toLocaleString()))));
        setText("own-rank", own ? `You are number ${own.rank} of ${size}.` : "You have no entry in this season. A win makes one.");
    }
}
