import { Deferred } from "./deferred.js";
import { fromWire, MusterError, toWire, type WireError } from "./error.js";
import { pack, unpack, type Any, type Message } from "./message.js";

const version = 1;
const subprotocol = "muster.v1.json";
const openTimeoutMs = 20_000;
/** Heartbeats without a word from the server before it counts as gone. */
const maxSilentBeats = 3;
const maxFrameBytes = 64 * 1024;
const maxUnsentBytes = 1024 * 1024;
const maxPendingRequests = 1024;

/** The part of a WebSocket that the SDK uses. */
export interface Socket {
  readonly bufferedAmount: number;
  send(data: string): void;
  close(): void;
  addEventListener(type: "open" | "close" | "error", listener: () => void): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
}

export type SocketConstructor = new (url: string, subprotocol: string) => Socket;

/** A hop that was taken. */
export interface Visit {
  readonly role: "login" | "lobby" | "battle";
  readonly nodeId: string;
  /** The node's PublicAddr; for Login, the HOST:PORT that was dialled. */
  readonly address: string;
  readonly url: string;
}

export interface Delta {
  tick?: number;
  entities?: { id?: number; owner?: string; state: Any }[];
  removed?: number[];
}

interface Frame {
  seq?: string;
  ack?: string;
  hello?: { version: number; pass: string };
  welcome?: { nodeId?: string; heartbeatMs?: number };
  ping?: { token?: string };
  pong?: { token?: string };
  close?: WireError;
  request?: { id: number; message: Any; entity: number };
  response?: { id?: number; message?: Any; error?: WireError };
  event?: Any;
  delta?: Delta;
}

/** Gets what the server sends unasked, in order. */
export interface Receiver {
  event(message: Message): void;
  delta?(delta: Delta): void;
  refusal?(error: MusterError): void;
  close(reason: MusterError): void;
}

/** One connection to one door: handshake, sequence numbers, heartbeats and requests. */
export class Link {
  nodeId = "";
  receiver: Receiver | undefined;
  /** Why the link closed, once it has. */
  error: MusterError | undefined;

  readonly #socket: Socket;
  readonly #opened = new Deferred<Link>();
  readonly #pending = new Map<number, Deferred<object | undefined>>();
  #connected = false;
  #timer: ReturnType<typeof setTimeout>;
  #silentBeats = 0;
  #lastId = 0;
  #sent = 0;
  #acked = 0;
  #received = 0;
  #held: (() => void)[] | undefined;

  /** Resolves at the Welcome. unreachable is the message for a door that cannot be dialled. */
  static async open(url: string, pass: string, unreachable: string, Socket?: SocketConstructor): Promise<Link> {
    Socket ??= (globalThis as { WebSocket?: SocketConstructor }).WebSocket;
    if (!Socket) {
      throw new MusterError("invalid", "this runtime has no WebSocket; pass a constructor as the option WebSocket");
    }
    let socket: Socket;
    try {
      socket = new Socket(url, subprotocol);
    } catch (error) {
      throw new MusterError("unavailable", `${unreachable} (${String(error)})`);
    }
    return new Link(socket, pass, new MusterError("unavailable", unreachable)).#opened.promise;
  }

  private constructor(socket: Socket, pass: string, unreachable: MusterError) {
    this.#socket = socket;
    this.#timer = setTimeout(() => {
      this.close(this.#connected ? new MusterError("timed_out", "the server sent no Welcome") : unreachable);
    }, openTimeoutMs);
    socket.addEventListener("open", () => {
      this.#connected = true;
      this.#write({ hello: { version, pass } });
    });
    socket.addEventListener("message", ({ data }) => this.#inOrder(() => this.#read(data)));
    const lost = () =>
      this.#inOrder(() =>
        this.#end(this.#connected ? new MusterError("connection_lost", "the connection broke") : unreachable),
      );
    socket.addEventListener("close", lost);
    socket.addEventListener("error", lost);
  }

  /** Resolves with the answer's fields. */
  async request(message: Message, entity = 0): Promise<object | undefined> {
    if (this.#pending.size >= maxPendingRequests) {
      throw new MusterError("rate_limited", `${maxPendingRequests} requests are unanswered; await some first`);
    }
    const id = (this.#lastId = (this.#lastId % 0xffffffff) + 1);
    this.send(message, entity, id);
    const answer = new Deferred<object | undefined>();
    this.#pending.set(id, answer);
    return answer.promise;
  }

  /** With id 0, only a failure is answered. Throws if the message cannot be sent. */
  send(message: Message, entity: number, id = 0): void {
    if (this.error) throw this.error;
    if (this.#socket.bufferedAmount > maxUnsentBytes) {
      throw new MusterError("rate_limited", "the network does not take messages as fast as they are sent");
    }
    this.#write({ seq: String(this.#sent + 1), request: { id, entity, message: pack(message) } });
    this.#sent++;
  }

  /** Tells the server why, and ends the link. */
  close(reason = new MusterError("left", "the client closed the link")): void {
    if (this.#connected && !this.error) this.#write({ close: toWire(reason) });
    this.#end(reason);
  }

  /**
   * Keeps input back until the next task, so that code awaiting a promise that
   * was just resolved can add its listeners first. Node.js delivers several
   * messages in one task. A timer would be throttled in a background tab.
   */
  hold(): void {
    if (this.#held) return;
    const held: (() => void)[] = (this.#held = []);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      this.#held = undefined;
      for (const step of held) this.#inOrder(step);
    };
    port2.postMessage(null);
  }

  #inOrder(step: () => void): void {
    if (this.#held) this.#held.push(step);
    else if (!this.error) step();
  }

  #write(frame: Frame): void {
    const text = JSON.stringify({ ...frame, ack: String(this.#received) });
    // A UTF-16 unit takes at most 3 bytes, so short texts need no encoding.
    if (text.length * 3 > maxFrameBytes && new TextEncoder().encode(text).length > maxFrameBytes) {
      throw new MusterError("too_large", `a frame may hold at most ${maxFrameBytes} bytes`);
    }
    this.#socket.send(text);
  }

  #read(data: unknown): void {
    this.#silentBeats = 0;
    try {
      const frame = JSON.parse(data as string) as Frame;
      this.#count(frame);
      this.#dispatch(frame);
    } catch (error) {
      this.close(new MusterError("bad_frame", `the server sent a bad frame: ${String(error).slice(0, 200)}`));
    }
  }

  #count(frame: Frame): void {
    const seq = Number(frame.seq ?? 0);
    const ack = Number(frame.ack ?? 0);
    if (!(ack >= this.#acked && ack <= this.#sent)) throw new RangeError(`ack ${ack} after ${this.#sent} sent`);
    if (seq !== 0 || frame.response || frame.event || frame.delta) {
      if (seq !== this.#received + 1) throw new RangeError(`seq ${seq} after ${this.#received}`);
      this.#received = seq;
    }
    this.#acked = ack;
  }

  #dispatch(frame: Frame): void {
    if (frame.delta) {
      this.receiver?.delta?.(frame.delta);
    } else if (frame.event) {
      this.receiver?.event(unpack(frame.event));
    } else if (frame.response) {
      const { id = 0, message, error } = frame.response;
      const answer = this.#pending.get(id);
      if (!error) answer?.resolve(message && unpack(message).fields);
      else if (answer) answer.reject(fromWire(error));
      else this.receiver?.refusal?.(fromWire(error));
      this.#pending.delete(id);
      // What the answer's awaiter does comes before the frames behind the answer.
      if (answer) this.hold();
    } else if (frame.ping) {
      // This, not our own timer, keeps a background tab connected.
      this.#write({ pong: frame.ping });
    } else if (frame.welcome) {
      this.nodeId = frame.welcome.nodeId ?? "";
      this.#beatEvery(frame.welcome.heartbeatMs ?? 10_000);
      this.hold();
      this.#opened.resolve(this);
    } else if (frame.close) {
      this.#end(fromWire(frame.close));
    }
  }

  /** Silence is counted in beats, not by the clock, so a throttled timer never blames the server. */
  #beatEvery(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      if (this.#silentBeats++ >= maxSilentBeats) {
        this.close(new MusterError("timed_out", "the server has gone silent"));
        return;
      }
      this.#write({ ping: {} });
      this.#beatEvery(ms);
    }, ms);
  }

  #end(reason: MusterError): void {
    if (this.error) return;
    this.error = reason;
    clearTimeout(this.#timer);
    this.#socket.close();
    this.#opened.reject(reason);
    for (const answer of this.#pending.values()) answer.reject(reason);
    this.#pending.clear();
    this.receiver?.close(reason);
  }
}
