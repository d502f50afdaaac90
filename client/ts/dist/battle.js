import { Deferred } from "./deferred.js";
import { Emitter } from "./emitter.js";
import { MusterError } from "./error.js";
import { unpack } from "./message.js";
import { Joined, Result } from "./wire.js";
/** A player's link to one battle, and its view of the entities. Failures are MusterErrors. */
export class Battle extends Emitter {
    hop;
    id;
    mode;
    playerId;
    /** Ticks a second. */
    tickRate;
    roster;
    /** The saved result. Rejects if the link closes before it. */
    result;
    #link;
    #entities = new Map();
    #tick = 0;
    /** Use Session.join. */
    static join(link, hop) {
        return new Promise((resolve, reject) => {
            link.receiver = {
                close: reject,
                event({ type, fields }) {
                    if (type !== Joined.name) {
                        link.close(new MusterError("bad_frame", `the battle began with ${type} instead of Joined`));
                        return;
                    }
                    link.hold();
                    resolve(new Battle(link, hop, Joined.fill(fields)));
                },
            };
        });
    }
    constructor(link, hop, joined) {
        super();
        this.hop = hop;
        this.id = joined.battleId;
        this.mode = joined.mode;
        this.playerId = joined.playerId;
        this.tickRate = joined.tickRate;
        this.roster = joined.roster;
        this.#link = link;
        const result = new Deferred();
        this.result = result.promise;
        link.receiver = {
            delta: (delta) => this.#apply(delta),
            refusal: (error) => this.emit("refusal", error),
            event: (message) => {
                if (message.type === Result.name)
                    result.resolve(Result.fill(message.fields));
                else
                    this.emit("event", message);
            },
            close: (reason) => {
                result.reject(reason);
                this.emit("close", reason);
            },
        };
    }
    /** The tick of the newest delta. */
    get tick() {
        return this.#tick;
    }
    /** Why the link closed, once it has. */
    get error() {
        return this.#link.error;
    }
    /** The entities of one class that are in view, by id. */
    entities(type) {
        return [...this.#entities.values()]
            .filter(({ state }) => state.type === type.name)
            .map((entity) => ({ ...entity, state: type.fill(entity.state.fields) }))
            .sort((a, b) => a.id - b.id);
    }
    /** Listens for the game's events of one type, and returns the function that stops it. */
    onEvent(type, listener) {
        return this.on("event", (message) => {
            if (message.type === type.name)
                listener(type.fill(message.fields));
        });
    }
    /**
     * Makes a call on an entity, or with 0 on the battle, without waiting. A failure
     * comes as the event "refusal". Once the link has closed it does nothing.
     */
    send(entity, type, fields = {}) {
        if (this.error)
            return;
        try {
            this.#link.send({ type: type.name, fields }, entity);
        }
        catch (error) {
            if (!(error instanceof MusterError))
                throw error;
            this.emit("refusal", error);
        }
    }
    /** Makes a call and waits for the server's verdict. */
    async call(entity, type, fields = {}) {
        await this.#link.request({ type: type.name, fields }, entity);
    }
    /** Leaves the battle. */
    close() {
        this.#link.close();
    }
    #apply({ tick = 0, entities = [], removed = [] }) {
        for (const { id = 0, owner = "", state } of entities)
            this.#entities.set(id, { id, owner, state: unpack(state) });
        for (const id of removed)
            this.#entities.delete(id);
        this.#tick = tick;
        this.emit("tick", tick);
    }
}
