import { Deferred } from "./deferred.js";
import { Emitter } from "./emitter.js";
import { MusterError } from "./error.js";
import { visitOf } from "./hop.js";
import { Leg } from "./leg.js";
import { unpack } from "./message.js";
import { astray, Trail } from "./trail.js";
import { Arrived, Assigned, Result } from "./wire.js";
function entityOf(type, { id, owner, fields }) {
    return { id, owner, state: type.fill(fields) };
}
/**
 * A player's link to a battle, and its view of the entities. If the game sends the player
 * into another battle, it follows and is then that battle. It also follows the battle to
 * another worker; after a crash, only while the session is open. Failures are MusterErrors.
 */
export class Battle extends Emitter {
    #result = new Deferred();
    /** The saved result of the last battle. Rejects if the link closes before it. */
    result = this.#result.promise;
    #follow;
    #leg;
    #left = false;
    /** Use Session.join. */
    static async join(follow, hop, trail) {
        return new Battle(follow, await Leg.reach(follow, hop, trail));
    }
    constructor(follow, leg) {
        super();
        this.#follow = follow;
        this.#leg = leg;
        this.#listen(leg);
    }
    get id() {
        return this.#leg.joined.battleId;
    }
    get mode() {
        return this.#leg.joined.mode;
    }
    get playerId() {
        return this.#leg.joined.playerId;
    }
    /** Whether this client only watches. */
    get spectator() {
        return this.#leg.joined.spectator;
    }
    /** The version of the game's data that the battle runs on. It may differ from the session's. */
    get content() {
        return this.#leg.content;
    }
    /** Ticks a second. */
    get tickRate() {
        return this.#leg.joined.tickRate;
    }
    get roster() {
        return this.#leg.joined.roster;
    }
    /** The battle's present worker. */
    get hop() {
        return this.#leg.visit;
    }
    /** How often the battle has gone back to a checkpoint. */
    get restores() {
        return this.#leg.joined.restores;
    }
    /** The tick of the newest delta. */
    get tick() {
        return this.#leg.history.tick;
    }
    /** The tick that interpolated() shows now, with its fraction. */
    get shownTick() {
        return this.#leg.history.shown(performance.now());
    }
    /** Why the link closed, once it has. */
    get error() {
        return this.#leg.postponed ? undefined : this.#leg.link.error;
    }
    /** This battle's traffic so far. */
    get stats() {
        const { link, messages, mirror } = this.#leg;
        return { ...link.stats, loss: mirror.loss, messages: new Map(messages), classes: new Map(mirror.received) };
    }
    /** Estimates the worker's clock, in milliseconds since 1970. */
    serverTime() {
        return this.#leg.link.serverTime();
    }
    /** The entities of one class that are in view, by id. Do not write to what is inside their states. */
    entities(type) {
        return this.#leg.mirror
            .all()
            .filter((copy) => copy.type === type.name)
            .map((copy) => entityOf(type, copy));
    }
    /**
     * The entities of one class as they were two ticks ago, which moves smoothly with the
     * time. blend makes a state that lies a share, from 0 to 1, of the way between two.
     * Calls made from then on are judged by this delayed picture.
     */
    interpolated(type, blend) {
        const tick = this.shownTick;
        this.#leg.interpolating = true;
        return this.entities(type).map((entity) => {
            const { from, to, share } = this.#leg.history.between(entity.id, tick);
            return { ...entity, state: share > 0 ? blend(type.fill(from), type.fill(to), share) : type.fill(from) };
        });
    }
    /**
     * A copy of an entity's state on which step has replayed each input that it does not
     * include yet, oldest first. So an input shows at once, and whatever the server made
     * of it replaces the guess.
     */
    predicted(type, id, step) {
        const copy = this.#leg.mirror.get(id);
        if (copy?.type !== type.name)
            return undefined;
        const state = structuredClone(type.fill(copy.fields));
        for (const input of this.#leg.inputs.after(copy))
            step(state, input);
        return state;
    }
    /** Listens for changes to the entities of one class, and returns the function that stops it. */
    onChange(type, listener) {
        return this.on("change", ({ kind, now, before }) => {
            if (now.type === type.name)
                listener({ kind, ...entityOf(type, now), before: before && entityOf(type, before) });
        });
    }
    /** Listens for the game's events of one type, and returns the function that stops it. */
    onEvent(type, listener) {
        return this.on("event", (message) => {
            if (message.type === type.name)
                listener(type.fill(message.fields));
        });
    }
    /**
     * Makes a reliable call on an entity, or with 0 on the battle, without waiting. A
     * failure comes as the event "refusal". Once the link has closed it does nothing.
     */
    send(entity, type, fields = {}) {
        this.#attempt((leg) => leg.link.send(leg.counted({ type: type.name, fields }), entity, 0, leg.seenTick));
    }
    /** As send, for a call that may be lost. It is never handled twice, or after a later unreliable call. */
    sendUnreliable(entity, type, fields = {}) {
        this.#attempt((leg) => leg.inputs.add(entity, leg.counted({ type: type.name, fields }), leg.seenTick, false));
    }
    /**
     * As send, for a numbered call that is repeated on the unreliable channel until the server
     * has handled it, once and in order with the other inputs. predicted() replays it until then.
     */
    input(entity, type, fields = {}) {
        this.#attempt((leg) => leg.inputs.add(entity, leg.counted({ type: type.name, fields }), leg.seenTick, true));
    }
    /** Makes a reliable call and waits for the server's verdict. Rejects with "outcome_unknown" if the worker was lost. */
    async call(entity, type, fields = {}) {
        const leg = this.#leg;
        try {
            await leg.link.request(leg.counted({ type: type.name, fields }), entity, leg.seenTick);
        }
        catch (error) {
            throw error === leg.link.error && astray(error) ? new MusterError("outcome_unknown", `the call was not answered: ${String(error)}`) : error;
        }
    }
    /** Sends on a custom channel. Throws for a chunk that is too large, or while too many wait. */
    sendChunk(channel, data, reliable) {
        this.#leg.link.sendChunk(channel, data, reliable);
    }
    /** Leaves the battle. */
    close() {
        this.#left = this.#leg.trail.abandoned = true;
        this.#leg.link.close();
    }
    #attempt(send) {
        if (this.#leg.link.error)
            return;
        try {
            send(this.#leg);
        }
        catch (error) {
            if (!(error instanceof MusterError))
                throw error;
            this.emit("refusal", error);
        }
    }
    #listen(leg) {
        // These end the battle only if the player turns out to stay in it.
        const unlessTravelling = (end) => (leg.postponed ? leg.postponed.push(end) : end());
        let ended = false;
        const event = (message) => {
            if (message.type !== Result.name)
                return this.#event(leg, message);
            ended = true;
            unlessTravelling(() => this.#result.resolve(Result.fill(message.fields)));
        };
        leg.link.receiver = {
            event,
            delta: (delta) => this.#apply(leg, delta, true),
            unreliable: ({ delta }) => delta && this.#apply(leg, delta, false),
            refusal: (error) => this.emit("refusal", error),
            chunk: (chunk) => this.emit("chunk", chunk),
            suspended: (suspended) => this.emit("suspended", suspended),
            moved: (to) => this.emit("moved", (leg.visit = visitOf("battle", to))),
            close: (reason) => {
                leg.inputs.stop();
                if (!leg.postponed && !ended && astray(reason))
                    void this.#recover(leg);
                unlessTravelling(() => {
                    this.#result.reject(reason);
                    this.emit("close", reason);
                });
            },
        };
    }
    #event(leg, message) {
        if (message.type === Assigned.name) {
            if (!leg.postponed)
                void this.#travel(leg, Assigned.fill(message.fields));
        }
        else if (message.type === Arrived.name) {
            const { participant } = Arrived.fill(message.fields);
            leg.joined.roster = [...leg.joined.roster.filter((p) => p.playerId !== participant.playerId), participant];
            this.emit("arrived", participant);
        }
        else {
            this.emit("event", leg.counted(message));
        }
    }
    #apply(leg, delta, reliable) {
        const steps = leg.mirror.apply(delta, reliable);
        if (!steps)
            return;
        leg.history.record(delta.tick ?? 0, steps, performance.now());
        leg.inputs.confirm(delta.input ?? 0);
        for (const step of steps)
            this.emit("change", step);
        if (steps.length > 0)
            this.emit("tick", leg.history.tick);
        for (const event of delta.events ?? [])
            this.emit("event", leg.counted(unpack(event)));
    }
    /** The server closes the old link once the player has arrived, and keeps the player if it has not. */
    async #travel(old, to) {
        const postponed = (old.postponed = []);
        try {
            this.#goOn(await Leg.enter(this.#follow, to.battle, new Trail(old.trail.lobby, to.battleId, false)));
            this.emit("travel", this.id);
        }
        catch (error) {
            old.postponed = undefined;
            this.#attempt(({ link }) => link.send({ type: "muster.v1.Stay", fields: {} }, 0));
            if (error instanceof MusterError)
                this.emit("refusal", error);
            for (const end of postponed)
                end();
        }
    }
    /** Looks for a battle that may have outlived its link, or else for its result. */
    async #recover(old) {
        const postponed = (old.postponed = []);
        const hop = await old.trail.search();
        const next = hop && (await Leg.reach(this.#follow, hop, old.trail).catch(() => undefined));
        if (next && !this.#left) {
            this.#goOn(next);
            this.emit("restored", next.visit);
            this.emit("suspended", false);
            return;
        }
        next?.link.close();
        const result = await old.trail.result();
        old.postponed = undefined;
        if (!result)
            return postponed.forEach((end) => end());
        this.#result.resolve(result);
        this.emit("close", (old.link.error = new MusterError("finished", "the battle is over")));
    }
    /** Throws if the player has left meanwhile. */
    #goOn(next) {
        const old = this.#leg;
        if (this.#left) {
            next.link.close();
            throw new MusterError("left", "the client closed the link");
        }
        old.link.receiver = undefined;
        old.inputs.stop();
        this.#leg = next;
        this.#listen(next);
        for (const copy of old.mirror.all())
            this.emit("change", { kind: "removed", now: copy, before: copy });
    }
}
