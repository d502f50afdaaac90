import type { Content } from "./content.js";
import { Emitter } from "./emitter.js";
import { MusterError } from "./error.js";
import { type Follow } from "./leg.js";
import type { Chunk, LinkStats, Visit } from "./link.js";
import { type Message, type MessageType } from "./message.js";
import type { ChangeKind, Step, Traffic } from "./mirror.js";
import { Trail } from "./trail.js";
import { Result, type Hop, type Participant } from "./wire.js";
export interface Entity<T> {
    readonly id: number;
    /** A player's id, or empty for the server. */
    readonly owner: string;
    readonly state: T;
}
/** An entity as it is now, or for "removed" as it last was. "spawned" and "removed" also mean coming into view and leaving it. */
export interface Change<T> extends Entity<T> {
    readonly kind: ChangeKind;
    /** Absent for "spawned". */
    readonly before?: Entity<T> | undefined;
}
export interface BattleStats extends LinkStats {
    /** The share of the last 32 deltas that never came, or came after a newer one. */
    loss: number;
    /** Calls and events by message name. Bytes are counted as characters of JSON. */
    messages: ReadonlyMap<string, Traffic>;
    /** The records of entities, by class. */
    classes: ReadonlyMap<string, Traffic>;
}
export interface BattleEvents {
    /** One entity of a delta, told once the whole delta is applied; onChange picks one class. */
    change: Step;
    /** A delta has changed the entities, and brought them up to this tick. */
    tick: number;
    /** A message of the game's own; onEvent picks one type. */
    event: Message;
    /**
     * The server refused a send or an input; the entities already hold the server's
     * state. Or the player could not follow into another battle.
     */
    refusal: MusterError;
    /** A player has come from another battle or taken a free place, and is in the roster. */
    arrived: Participant;
    /** The game has sent the player into the battle with this id. The old entities have been removed. */
    travel: string;
    /** The battle goes on at another worker, and nothing was lost. */
    moved: Visit;
    /**
     * The battle's worker died, and time has gone back to its last checkpoint, on this worker. The entities have
     * been removed and come again as they were then. Calls and inputs that were made since are undone or lost.
     */
    restored: Visit;
    chunk: Chunk;
    /** The link has lost its socket, or has one again. */
    suspended: boolean;
    /** The last event. The code is "finished" after a result. */
    close: MusterError;
}
/**
 * A player's link to a battle, and its view of the entities. If the game sends the player
 * into another battle, it follows and is then that battle. It also follows the battle to
 * another worker; after a crash, only while the session is open. Failures are MusterErrors.
 */
export declare class Battle extends Emitter<BattleEvents> {
    #private;
    /** The saved result of the last battle. Rejects if the link closes before it. */
    readonly result: Promise<Result>;
    /** Use Session.join. */
    static join(follow: Follow, hop: Hop, trail: Trail): Promise<Battle>;
    private constructor();
    get id(): string;
    get mode(): string;
    get playerId(): string;
    /** Whether this client only watches. */
    get spectator(): boolean;
    /** The version of the game's data that the battle runs on. It may differ from the session's. */
    get content(): Content;
    /** Ticks a second. */
    get tickRate(): number;
    get roster(): readonly Participant[];
    /** The battle's present worker. */
    get hop(): Visit;
    /** How often the battle has gone back to a checkpoint. */
    get restores(): number;
    /** The tick of the newest delta. */
    get tick(): number;
    /** The tick that interpolated() shows now, with its fraction. */
    get shownTick(): number;
    /** Why the link closed, once it has. */
    get error(): MusterError | undefined;
    /** This battle's traffic so far. */
    get stats(): BattleStats;
    /** Estimates the worker's clock, in milliseconds since 1970. */
    serverTime(): number;
    /** The entities of one class that are in view, by id. Do not write to what is inside their states. */
    entities<T>(type: MessageType<T>): Entity<T>[];
    /**
     * The entities of one class as they were two ticks ago, which moves smoothly with the
     * time. blend makes a state that lies a share, from 0 to 1, of the way between two.
     * Calls made from then on are judged by this delayed picture.
     */
    interpolated<T>(type: MessageType<T>, blend: (from: T, to: T, share: number) => T): Entity<T>[];
    /**
     * A copy of an entity's state on which step has replayed each input that it does not
     * include yet, oldest first. So an input shows at once, and whatever the server made
     * of it replaces the guess.
     */
    predicted<T>(type: MessageType<T>, id: number, step: (state: T, input: Message) => void): T | undefined;
    /** Listens for changes to the entities of one class, and returns the function that stops it. */
    onChange<T>(type: MessageType<T>, listener: (change: Change<T>) => void): () => void;
    /** Listens for the game's events of one type, and returns the function that stops it. */
    onEvent<T>(type: MessageType<T>, listener: (event: T) => void): () => void;
    /**
     * Makes a reliable call on an entity, or with 0 on the battle, without waiting. A
     * failure comes as the event "refusal". Once the link has closed it does nothing.
     */
    send<T>(entity: number, type: MessageType<T>, fields?: Partial<NoInfer<T>>): void;
    /** As send, for a call that may be lost. It is never handled twice, or after a later unreliable call. */
    sendUnreliable<T>(entity: number, type: MessageType<T>, fields?: Partial<NoInfer<T>>): void;
    /**
     * As send, for a numbered call that is repeated on the unreliable channel until the server
     * has handled it, once and in order with the other inputs. predicted() replays it until then.
     */
    input<T>(entity: number, type: MessageType<T>, fields?: Partial<NoInfer<T>>): void;
    /** Makes a reliable call and waits for the server's verdict. Rejects with "outcome_unknown" if the worker was lost. */
    call<T>(entity: number, type: MessageType<T>, fields?: Partial<NoInfer<T>>): Promise<void>;
    /** Sends on a custom channel. Throws for a chunk that is too large, or while too many wait. */
    sendChunk(channel: number, data: Uint8Array, reliable: boolean): void;
    /** Leaves the battle. */
    close(): void;
}
