import { MusterError } from "./error.js";
import { visitOf } from "./hop.js";
import { astray } from "./trail.js";
/** The wait before each attempt to sign in again is random, up to a bound that doubles. */
const firstBackOffMs = 200;
const maxBackOffMs = 2000;
/** Refusals that are worth another attempt. */
const passing = ["full", "rate_limited", "outcome_unknown", "mailbox_full"];
const maxWaiting = 1024;
/** How often a link without a socket asks whether Login can be reached, and how long it may then still try to resume. */
const probeMs = 1000;
const doubtMs = 4000;
/** What a Lobby keeps for one session only, by the request that sets it. */
const wishes = ["muster.v1.SetRoles", "muster.v1.SetLatencies", "muster.v1.JoinWorld"];
/** A session's link to one Lobby after another. */
export class Tether {
    entry;
    /** Why the session ended, once it has. */
    error;
    #entrance;
    #holder;
    #wishes = new Map();
    /** While suspended: the requests that wait. Each outage has a list of its own. */
    #waiting;
    /** The next probe or attempt, and the end of all attempts. */
    #timer;
    #deadline;
    constructor(entry, entrance, holder) {
        this.entry = entry;
        this.#entrance = entrance;
        this.#holder = holder;
        this.#listen();
    }
    get stats() {
        return { ...this.entry.link.stats, suspended: Boolean(this.#waiting) };
    }
    /** Waits while there is no socket. A request that was sent on a link that is then lost is not repeated. */
    request(message) {
        const waiting = this.#waiting;
        if (!waiting)
            return this.#send(message);
        if (waiting.length >= maxWaiting)
            return Promise.reject(new MusterError("rate_limited", `${maxWaiting} requests wait for the Lobby`));
        return new Promise((resolve) => waiting.push(() => resolve(this.#send(message))));
    }
    close() {
        this.entry.link.close();
        this.#end(new MusterError("left", "the client closed the link"));
    }
    async #send(message) {
        if (this.error)
            throw this.error;
        const kept = wishes.includes(message.type) ? structuredClone(message) : undefined;
        const answer = await this.entry.link.request(message);
        if (kept)
            this.#wishes.set(kept.type, kept);
        else if (message.type === "muster.v1.LeaveWorld")
            this.#wishes.delete("muster.v1.JoinWorld");
        return answer;
    }
    get #mayReturn() {
        return this.#entrance.patienceMs > 0 && this.entry.signedIn.token.token !== "";
    }
    #listen() {
        this.entry.link.receiver = {
            event: (message) => this.#holder.event(message),
            moved: (hop) => this.#holder.moved((this.entry.lobby = visitOf("lobby", hop))),
            suspended: (suspended) => {
                if (!suspended)
                    return this.#resume();
                if (this.#mayReturn)
                    this.#doubt();
                this.#suspend();
            },
            close: (reason) => (astray(reason) && this.#mayReturn ? this.#replace(reason) : this.#end(reason)),
        };
    }
    #suspend() {
        if (this.#waiting)
            return;
        this.#waiting = [];
        this.#holder.suspended(true);
    }
    #release() {
        const waiting = this.#waiting ?? [];
        this.#waiting = undefined;
        clearTimeout(this.#timer);
        clearTimeout(this.#deadline);
        for (const send of waiting)
            send();
    }
    #resume() {
        this.#release();
        this.#holder.suspended(false);
    }
    /**
     * A browser cannot tell a dead Lobby from a dead network, and the link would wait out its
     * whole grace period. If Login answers and the link still does not resume, it is the Lobby.
     */
    #doubt() {
        const { link } = this.entry;
        this.#timer = setTimeout(() => {
            const outage = this.#waiting;
            const unlessOver = (step) => () => this.#waiting === outage && !link.error && step();
            const giveUp = () => link.close(new MusterError("connection_lost", "the Lobby cannot be reached"));
            this.#entrance.probe().then(unlessOver(() => (this.#timer = setTimeout(giveUp, doubtMs))), unlessOver(() => this.#doubt()));
        }, probeMs);
    }
    /** Ends with the cluster's refusal, or with cause once its patience is over. */
    #replace(cause) {
        clearTimeout(this.#timer);
        // A timer takes a longer delay as none.
        this.#deadline = setTimeout(() => this.#end(cause), Math.min(this.#entrance.patienceMs, 2 ** 31 - 1));
        this.#attempt(firstBackOffMs);
        this.#suspend();
        if (!this.error)
            this.#holder.lost();
    }
    #attempt(boundMs, hintMs = 0) {
        const failed = (error) => {
            if (!astray(error) && !passing.includes(error.code))
                this.#end(error);
            else if (!this.error)
                this.#attempt(Math.min(2 * boundMs, maxBackOffMs), error.retryAfterMs);
        };
        const enter = () => void this.#entrance.enter(this.entry.signedIn).then((entry) => this.#adopt(entry), failed);
        this.#timer = setTimeout(enter, Math.min(hintMs + Math.random() * boundMs, 2 ** 31 - 1));
    }
    #adopt(entry) {
        if (this.error)
            return entry.link.close();
        this.entry = entry;
        this.#listen();
        // The session is worth having without them.
        for (const wish of this.#wishes.values())
            entry.link.request(wish).catch(() => undefined);
        this.#resume();
        if (!this.error)
            this.#holder.signedIn(entry.signedIn);
    }
    #end(reason) {
        if (this.error)
            return;
        this.error = reason;
        this.#release();
        this.#holder.close(reason);
    }
}
