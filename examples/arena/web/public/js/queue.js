import { addBots } from "./bots.js";
import { byId, onClick, setText, showError } from "./dom.js";
import { clock } from "./format.js";
import { openTab } from "./tabs.js";
import { toast } from "./toast.js";
export class Queue {
    modes = [];
    #session;
    #changed;
    /** How many were asked for, for the ticket that is shown. */
    #bots = { ticketId: "", count: 0 };
    #check;
    #acceptedMatch = "";
    constructor(session, changed) {
        this.#session = session;
        this.#changed = changed;
        const timer = setInterval(() => this.#draw(), 250);
        session.on("close", () => clearInterval(timer));
        session.on("queued", () => this.#update());
        session.on("queueFailed", (error) => {
            if (error.code === "left")
                toast("queue", [`Out of the queue: ${error.message}.`]);
            else
                showError(error);
            this.#update();
        });
        session.on("readyCheck", (check) => {
            this.#check = check.failed ? undefined : { ...check, endsAt: performance.now() + check.withinMs };
            if (check.failed)
                toast("queue", ["The match is off. You keep your place in the queue."]);
            else
                openTab("play");
            this.#draw();
        });
        onClick("leave-queue", () => session.leaveQueue().finally(() => this.#update()));
        onClick("queue-add-bot", () => this.#addBots(1));
        onClick("queue-fill", () => this.#addBots(Math.max(1, this.#places - (session.party?.members.length ?? 1) - this.#bots.count)));
        onClick("accept-match", () => this.#answer(true));
        onClick("decline-match", () => this.#answer(false));
    }
    async join(mode) {
        await this.#session.queue(mode);
        this.#update();
    }
    /** There is nothing to show unless workers declare regions. */
    async measure() {
        const times = Object.entries(await this.#session.measureRegions());
        setText("regions", times.map(([region, ms]) => `${region} ${ms} ms`).join(" · "));
    }
    get #places() {
        const teams = this.modes.find((mode) => mode.name === this.#session.ticket?.mode)?.teams ?? [];
        return teams.reduce((sum, size) => sum + size, 0);
    }
    #addBots(count) {
        this.#bots.count += count;
        return addBots(count, this.#session.ticket?.mode ?? "");
    }
    async #answer(accept) {
        const matchId = this.#check?.matchId ?? "";
        await this.#session.answerReadyCheck(matchId, accept);
        if (accept)
            this.#acceptedMatch = matchId;
        this.#draw();
    }
    #update() {
        this.#draw();
        this.#changed();
    }
    #draw() {
        const { ticket } = this.#session;
        if (!ticket)
            return;
        if (this.#bots.ticketId !== ticket.ticketId)
            this.#bots = { ticketId: ticket.ticketId, count: 0 };
        const check = this.#check?.ticketId === ticket.ticketId ? this.#check : undefined;
        byId("searching").hidden = Boolean(check);
        byId("ready-check").hidden = !check;
        setText("queue-mode", ticket.mode);
        setText("waited", clock(this.#session.serverTime() - ticket.sinceUnixMs));
        setText("estimate", ticket.estimateMs ? clock(Math.max(1000, ticket.estimateMs)) : "–");
        const bots = this.#bots.count ? ` Bots asked for: ${this.#bots.count}.` : "";
        setText("queue-note", `A full battle has ${this.#places} players.${bots}`);
        byId("queue-fill").hidden = this.#places <= 2;
        if (!check)
            return;
        setText("accepted", `${check.accepted} of ${check.players}`);
        setText("accept-within", clock(check.endsAt - performance.now()));
        byId("ready-answers").hidden = this.#acceptedMatch === check.matchId;
    }
}
