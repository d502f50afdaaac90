import { Channels } from "./channels.js";
import { Deferred } from "./deferred.js";
import { fromWire, MusterError, toWire } from "./error.js";
import { maxKey, subprotocol, version } from "./frame.js";
import { pack, unpack } from "./message.js";
import { Sequence } from "./sequence.js";
import { Timing } from "./timing.js";
import { astray } from "./trail.js";
import { Hop } from "./wire.js";
const openTimeoutMs = 20_000;
/** Heartbeats without a word from the server before the socket counts as dead. */
const maxSilentBeats = 3;
const maxUnackedBytes = 512 * 1024;
const maxPendingRequests = 1024;
/** Frames that may wait for a new socket, so that the server's limits let them through at once. */
const maxWaiting = 1024;
/** A Ping after this many reliable bytes fetches the server's ack. */
const probeBytes = 16 * 1024;
/** With this much unsent, only the newest unreliable frame of each key waits. */
const backedUpBytes = 64 * 1024;
/** The wait before each attempt to resume is random, up to a bound that doubles. */
const firstBackOffMs = 50;
const maxBackOffMs = 2000;
const attemptTimeoutMs = 5000;
/** Refusals of an attempt that are worth another. */
const passing = ["timed_out", "full", "rate_limited"];
const page = globalThis;
/** One link to one door, on one socket after another: handshake, resume, heartbeats and requests. */
export class Link {
    nodeId = "";
    receiver;
    /** Why the link closed, once it has. */
    error;
    /** Leads to a link that has moved while it had no socket. */
    trail;
    #dial;
    #opened = new Deferred();
    #pending = new Map();
    #sequence = new Sequence();
    #timing = new Timing();
    #traffic = { packetsIn: 0, packetsOut: 0, bytesIn: 0, bytesOut: 0, resumes: 0, moves: 0 };
    /** By key, the unreliable frames that wait for the socket. */
    #newest = new Map();
    #channels = new Channels({
        reliable: (frame) => this.#write(frame),
        unreliable: (key, frame) => this.#clear() && this.#write({ ...frame, key }),
    });
    /** A page that goes away can never resume, so the server should not wait for it. */
    #leave = () => this.close();
    #url;
    /** Set from turning to another door until its Welcome. */
    #turnedTo;
    #socket;
    #phase = "dialling";
    #welcome = {};
    /** While suspended: the end of the grace period, and the bound of the next wait. */
    #outage;
    /** The wait for a Welcome, for the next heartbeat or for the next attempt. */
    #timer;
    #silentBeats = 0;
    #unprobedBytes = 0;
    #lastId = 0;
    #held;
    /** Resolves at the Welcome. unreachable is the message for a door that cannot be dialled. */
    static async open(url, pass, unreachable, Socket) {
        Socket ??= globalThis.WebSocket;
        if (!Socket) {
            throw new MusterError("invalid", "this runtime has no WebSocket; pass a constructor as the option WebSocket");
        }
        const link = new Link(url, (to) => new Socket(to, subprotocol));
        link.#connect({ pass }, openTimeoutMs, unreachable);
        return link.#opened.promise;
    }
    constructor(url, dial) {
        this.#url = url;
        this.#dial = dial;
        page.addEventListener?.("pagehide", this.#leave);
    }
    get stats() {
        const suspended = Boolean(this.#outage);
        return { ...this.#traffic, rttMs: this.#timing.rttMs, suspended, queuedChunkBytes: this.#channels.queued };
    }
    /** Estimates the server's clock, in milliseconds since 1970. */
    serverTime() {
        return this.#timing.serverTime();
    }
    /** Resolves with the answer's fields. */
    async request(message, entity = 0, seenTick = 0) {
        if (this.#pending.size >= maxPendingRequests) {
            throw new MusterError("rate_limited", `${maxPendingRequests} requests are unanswered; await some first`);
        }
        const id = (this.#lastId = (this.#lastId % 0xffffffff) + 1);
        this.send(message, entity, id, seenTick);
        const answer = new Deferred();
        this.#pending.set(id, answer);
        return answer.promise;
    }
    /** With id 0, only a failure is answered. Throws if the message cannot be sent. */
    send(message, entity, id = 0, seenTick = 0) {
        if (this.error)
            throw this.error;
        if (this.#sequence.unackedBytes > maxUnackedBytes || (this.#outage && this.#sequence.unacked.length >= maxWaiting)) {
            throw new MusterError("rate_limited", "the network does not take messages as fast as they are sent");
        }
        this.#write({ request: { id, entity, message: pack(message), ...(seenTick ? { seenTick } : {}) } });
    }
    /** Sends a frame that is at most 1150 bytes as protobuf, under a key from 1 to 63. */
    sendUnreliable(key, frame) {
        if (!(key >= 1 && key <= maxKey))
            throw new MusterError("invalid", `the key of an unreliable frame is 1 to ${maxKey}`);
        this.#release();
        this.#newest.delete(key);
        this.#newest.set(key, this.#sequence.write({ ...frame, key }));
        this.#release();
    }
    /** Sends on a custom channel. Throws for a chunk that is too large, or while too many wait. */
    sendChunk(channel, data, reliable) {
        if (this.error)
            throw this.error;
        this.#channels.send({ channel, data, reliable }, performance.now());
    }
    /** Says no goodbye when the page goes, so that a reloaded one finds the player still there. */
    outlivePage() {
        page.removeEventListener?.("pagehide", this.#leave);
    }
    /** Tells the server why, and ends the link. */
    close(reason = new MusterError("left", "the client closed the link")) {
        if (this.#phase !== "dialling")
            this.#transmit(this.#sequence.write({ close: toWire(reason) }));
        this.#end(reason);
    }
    /**
     * Keeps input back until the next task, so that code awaiting a promise that
     * was just resolved can add its listeners first. Node.js delivers several
     * messages in one task. A timer would be throttled in a background tab. The steps in
     * first go ahead of all that is held.
     */
    hold(first = []) {
        if (this.#held)
            return void this.#held.unshift(...first);
        const held = (this.#held = first);
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = () => {
            port1.close();
            this.#held = undefined;
            for (const step of held)
                this.#inOrder(step);
        };
        port2.postMessage(null);
    }
    #inOrder(step) {
        if (this.#held)
            this.#held.push(step);
        else if (!this.error)
            step();
    }
    #connect(hello, timeoutMs, unreachable) {
        let socket;
        try {
            socket = this.#socket = this.#dial(this.#url);
        }
        catch (error) {
            this.#lose(new MusterError("unavailable", `${unreachable} (${String(error)})`));
            return;
        }
        const onSocket = (step) => this.#inOrder(() => this.#socket === socket && step());
        const fail = (code, message) => () => onSocket(() => this.#lose(this.#phase === "dialling" ? new MusterError("unavailable", unreachable) : new MusterError(code, message)));
        this.#timer = setTimeout(fail("timed_out", "the server sent no Welcome"), timeoutMs);
        socket.addEventListener("open", () => onSocket(() => {
            this.#phase = "greeting";
            this.#transmit(this.#sequence.write({ hello: { version, ...hello } }));
        }));
        socket.addEventListener("message", ({ data }) => onSocket(() => this.#read(data)));
        socket.addEventListener("close", fail("connection_lost", "the connection broke"));
        socket.addEventListener("error", fail("connection_lost", "the connection broke"));
    }
    #hangUp() {
        const socket = this.#socket;
        this.#socket = undefined;
        this.#phase = "dialling";
        clearTimeout(this.#timer);
        socket?.close();
    }
    /**
     * Gives up the socket. The link ends with the first cause unless it gets another in time.
     * moved is where to go on; refused says that this door will never take the link.
     */
    #lose(cause, { moved, refused = false } = {}) {
        const { resume, graceMs = 0 } = this.#welcome;
        if (!resume || (refused && !this.trail))
            return this.#end(cause);
        this.#hangUp();
        const first = !this.#outage;
        const outage = (this.#outage ??= { timer: setTimeout(() => this.#end(cause), graceMs), backOffMs: firstBackOffMs });
        const redial = (to) => {
            // Doors that point at each other cannot make it spin.
            const waitMs = to && !this.#turnedTo ? 0 : Math.random() * outage.backOffMs;
            outage.backOffMs = Math.min(2 * outage.backOffMs, maxBackOffMs);
            if (to)
                [this.#url, this.#turnedTo] = [to.websocketUrl, to];
            const connect = () => this.#connect({ resume }, attemptTimeoutMs, "");
            if (waitMs === 0)
                connect(); // a timer would be throttled in a background tab
            else
                this.#timer = setTimeout(connect, waitMs);
        };
        if (first || moved || !this.trail) {
            redial(moved);
        }
        else {
            void this.trail.locate().then(({ hop, sure }) => {
                if (this.error)
                    return;
                if (hop && hop.nodeId !== (this.#turnedTo ?? this).nodeId)
                    redial(hop);
                else if (sure && (refused || (!hop && outage.backOffMs === maxBackOffMs)))
                    this.#end(cause);
                else
                    redial();
            });
        }
        if (first)
            this.receiver?.suspended?.(true);
    }
    #welcomed(welcome) {
        this.#phase = "open";
        this.#welcome = welcome;
        const moved = this.nodeId === welcome.nodeId ? undefined : this.#turnedTo;
        this.nodeId = welcome.nodeId ?? "";
        this.#turnedTo = undefined;
        for (const text of this.#sequence.unacked)
            this.#transmit(text);
        if (welcome.resume)
            this.#ping();
        this.#beatEvery(welcome.heartbeatMs ?? 10_000);
        if (!this.#outage) {
            this.hold();
            this.#opened.resolve(this);
            return;
        }
        clearTimeout(this.#outage.timer);
        this.#outage = undefined;
        this.#traffic.resumes++;
        if (moved) {
            this.#traffic.moves++;
            this.receiver?.moved?.(moved);
        }
        this.receiver?.suspended?.(false);
    }
    #write(frame) {
        const before = this.#sequence.unackedBytes;
        const text = this.#sequence.write(frame);
        if (this.#phase !== "open")
            return;
        this.#transmit(text);
        this.#unprobedBytes += this.#sequence.unackedBytes - before;
        if (this.#unprobedBytes >= probeBytes)
            this.#ping();
    }
    #transmit(text) {
        this.#traffic.packetsOut++;
        this.#traffic.bytesOut += text.length;
        this.#socket?.send(text);
    }
    #ping() {
        this.#unprobedBytes = 0;
        this.#write({ ping: { token: this.#timing.token() } });
    }
    #clear() {
        return this.#phase === "open" && (this.#socket?.bufferedAmount ?? 0) < backedUpBytes;
    }
    #release() {
        if (!this.#clear())
            return;
        for (const text of this.#newest.values())
            this.#transmit(text);
        this.#newest.clear();
    }
    #read(text) {
        this.#silentBeats = 0;
        try {
            this.#traffic.packetsIn++;
            this.#traffic.bytesIn += text.length;
            const frame = JSON.parse(text);
            if (!frame.close && !frame.moved && Boolean(frame.welcome) === (this.#phase === "open")) {
                throw new RangeError("the first frame, and no other, must be Welcome");
            }
            if (this.#sequence.read(frame))
                this.#dispatch(frame);
            this.#release();
        }
        catch (error) {
            this.close(new MusterError("bad_frame", `the server sent a bad frame: ${String(error).slice(0, 200)}`));
        }
    }
    #dispatch(frame) {
        if (frame.chunk) {
            const chunk = this.#channels.receive(frame.chunk);
            this.receiver?.chunk?.(chunk);
        }
        else if (frame.key && this.receiver?.unreliable) {
            this.receiver.unreliable(frame);
        }
        else if (frame.delta) {
            this.receiver?.delta?.(frame.delta);
        }
        else if (frame.event) {
            this.receiver?.event(unpack(frame.event));
        }
        else if (frame.response) {
            const { id = 0, message, error } = frame.response;
            const answer = this.#pending.get(id);
            if (!error)
                answer?.resolve(message && unpack(message).fields);
            else if (answer)
                answer.reject(fromWire(error));
            else
                this.receiver?.refusal?.(fromWire(error));
            this.#pending.delete(id);
            // What the answer's awaiter does comes before the frames behind the answer.
            if (answer)
                this.hold();
        }
        else if (frame.ping) {
            // This, not our own timer, keeps a background tab connected.
            this.#write({ pong: frame.ping });
        }
        else if (frame.pong) {
            this.#timing.observe(frame.pong);
        }
        else if (frame.credit) {
            this.#channels.credit(frame.credit.bytes ?? 0);
        }
        else if (frame.welcome) {
            this.#welcomed(frame.welcome);
        }
        else if (frame.moved) {
            this.#lose(new MusterError("connection_lost", "the link has moved to a node that cannot be reached"), { moved: Hop.fill(frame.moved) });
        }
        else if (frame.close) {
            const reason = fromWire(frame.close);
            if (this.#outage && passing.includes(reason.code))
                this.#lose(reason);
            else if (this.#outage && astray(reason))
                this.#lose(reason, { refused: true });
            else
                this.#end(reason);
        }
    }
    /** Silence is counted in beats, not by the clock, so a throttled timer never blames the server. */
    #beatEvery(ms) {
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => {
            if (this.#silentBeats++ >= maxSilentBeats) {
                this.#lose(new MusterError("timed_out", "the server has gone silent"));
                return;
            }
            this.#ping();
            this.#beatEvery(ms);
        }, ms);
    }
    #end(reason) {
        if (this.error)
            return;
        this.error = reason;
        clearTimeout(this.#outage?.timer);
        this.#outage = undefined;
        this.outlivePage();
        this.#hangUp();
        this.#opened.reject(reason);
        for (const answer of this.#pending.values())
            answer.reject(reason);
        this.#pending.clear();
        this.receiver?.close(reason);
    }
}
