import { Battle } from "./battle.js";
import { Deferred } from "./deferred.js";
import { Emitter } from "./emitter.js";
import { fromWire, MusterError } from "./error.js";
import { follow } from "./hop.js";
import { Assigned, Modes, Profile, QueueFailed, Room } from "./wire.js";
/** A signed-in player's link to its Lobby. It stays open during battles. Failures are MusterErrors. */
export class Session extends Emitter {
    playerId;
    sessionId;
    #link;
    #Socket;
    #hops;
    #room;
    /** How the newest ticket or room ended, until assignment() takes it. */
    #outcome;
    #waiter;
    /** Use login. */
    constructor(link, playerId, sessionId, hops, Socket) {
        super();
        this.playerId = playerId;
        this.sessionId = sessionId;
        this.#link = link;
        this.#hops = hops;
        this.#Socket = Socket;
        link.receiver = {
            suspended: (suspended) => this.emit("suspended", suspended),
            event: (message) => this.#event(message),
            close: (reason) => {
                this.#waiter?.reject(reason);
                this.emit("close", reason);
            },
        };
    }
    /** The hops taken: Login, the Lobby, and the newest battle's worker. */
    get hops() {
        return this.#hops;
    }
    /** The newest state of the room that the player is in. */
    get room() {
        return this.#room;
    }
    /** Why the session ended, once it has. */
    get error() {
        return this.#link.error;
    }
    /** The traffic of the link to the Lobby. */
    get stats() {
        return this.#link.stats;
    }
    /** Estimates the Lobby's clock, in milliseconds since 1970. */
    serverTime() {
        return this.#link.serverTime();
    }
    async profile() {
        return Profile.fill(await this.#ask("GetProfile"));
    }
    async modes() {
        return Modes.fill(await this.#ask("ListModes")).modes;
    }
    /** Queues, waits for a match and joins the battle. */
    async play(mode) {
        await this.queue(mode);
        return this.join(await this.assignment());
    }
    /** Asks for a match. assignment() gives the outcome. */
    async queue(mode) {
        await this.#begin("JoinQueue", { mode });
    }
    /** Gives up the ticket. A waiting assignment() or play() rejects with the code "left". */
    async leaveQueue() {
        await this.#ask("LeaveQueue");
        this.#abandon("the player left the queue");
    }
    /** Opens a room with this player as its host. */
    async openRoom(mode) {
        return this.#enter(await this.#begin("OpenRoom", { mode }));
    }
    async joinRoom(roomId) {
        return this.#enter(await this.#begin("JoinRoom", { roomId }));
    }
    /** A waiting assignment() rejects with the code "left". */
    async leaveRoom() {
        await this.#ask("LeaveRoom");
        this.#room = undefined;
        this.#abandon("the player left the room");
    }
    /** Starts the room's battle. Only the host may; every member gets an assignment. */
    async startRoom() {
        await this.#ask("StartRoom");
    }
    /** Waits until the queue or the room leads to a battle. Each assignment is returned once. */
    async assignment() {
        const outcome = this.#outcome ?? this.error;
        this.#outcome = undefined;
        if (outcome instanceof MusterError)
            throw outcome;
        return outcome ?? (this.#waiter ??= new Deferred()).promise;
    }
    /** Follows the hop to the battle. Add listeners before the next await, and none is missed. */
    async join(assigned) {
        if (assigned.streamUrl) {
            throw new MusterError("invalid", `mode ${assigned.mode} is streamed; open the assignment's streamUrl instead`);
        }
        return Battle.join(async (hop) => {
            const [link, visit] = await follow("battle", hop, this.#Socket);
            this.#hops = [...this.#hops.slice(0, 2), visit];
            return [link, visit];
        }, assigned.battle);
    }
    /** Joins a running battle as a spectator, if its mode allows that. */
    async watch(battleId) {
        return this.join(Assigned.fill(await this.#ask("WatchBattle", { battleId })));
    }
    /** Signs out. A battle has a link of its own and goes on. */
    close() {
        this.#link.close();
    }
    #ask(name, fields = {}) {
        return this.#link.request({ type: `muster.v1.${name}`, fields });
    }
    /** Starts a new wait for a battle. If the server agrees, an outcome that nobody took is void. */
    async #begin(name, fields) {
        const stale = this.#outcome;
        const answer = await this.#ask(name, fields);
        if (this.#outcome === stale)
            this.#outcome = undefined;
        return answer;
    }
    #abandon(why) {
        this.#waiter?.reject(new MusterError("left", why));
        this.#waiter = undefined;
    }
    /** Keeps the newer of this room and the one known. */
    #enter(fields) {
        const room = Room.fill(fields);
        if (this.#room?.roomId !== room.roomId || this.#room.revision <= room.revision)
            this.#room = room;
        return this.#room;
    }
    #settle(outcome) {
        if (!this.#waiter)
            this.#outcome = outcome;
        else if (outcome instanceof MusterError)
            this.#waiter.reject(outcome);
        else
            this.#waiter.resolve(outcome);
        this.#waiter = undefined;
    }
    #event(message) {
        switch (message.type) {
            case Profile.name:
                this.emit("profile", Profile.fill(message.fields));
                break;
            case Room.name:
                this.emit("room", this.#enter(message.fields));
                break;
            case Assigned.name: {
                const assigned = Assigned.fill(message.fields);
                this.#room = undefined;
                this.#settle(assigned);
                this.emit("assigned", assigned);
                break;
            }
            case QueueFailed.name: {
                const error = fromWire(QueueFailed.fill(message.fields).error);
                this.#settle(error);
                this.emit("queueFailed", error);
                break;
            }
            default:
                this.emit("event", message);
        }
    }
}
