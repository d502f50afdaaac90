import { Emitter } from "./emitter.js";
import { MusterError } from "./error.js";
import type { Link, Visit } from "./link.js";
import { type Message, type MessageType } from "./message.js";
import { Result, type Participant } from "./wire.js";
export interface Entity<T> {
    readonly id: number;
    /** A player's id, or empty for the server. */
    readonly owner: string;
    readonly state: T;
}
export interface BattleEvents {
    /** A delta has brought the entities up to this tick. */
    tick: number;
    /** A message of the game's own; onEvent picks one type. */
    event: Message;
    /** The server refused a send. */
    refusal: MusterError;
    /** The last event. The code is "finished" after a result. */
    close: MusterError;
}
/** A player's link to one battle, and its view of the entities. Failures are MusterErrors. */
export declare class Battle extends Emitter<BattleEvents> {
    #private;
    readonly hop: Visit;
    readonly id: string;
    readonly mode: string;
    readonly playerId: string;
    /** Ticks a second. */
    readonly tickRate: number;
    readonly roster: readonly Participant[];
    /** The saved result. Rejects if the link closes before it. */
    readonly result: Promise<Result>;
    /** Use Session.join. */
    static join(link: Link, hop: Visit): Promise<Battle>;
    private constructor();
    /** The tick of the newest delta. */
    get tick(): number;
    /** Why the link closed, once it has. */
    get error(): MusterError | undefined;
    /** The entities of one class that are in view, by id. */
    entities<T>(type: MessageType<T>): Entity<T>[];
    /** Listens for the game's events of one type, and returns the function that stops it. */
    onEvent<T>(type: MessageType<T>, listener: (event: T) => void): () => void;
    /**
     * Makes a call on an entity, or with 0 on the battle, without waiting. A failure
     * comes as the event "refusal". Once the link has closed it does nothing.
     */
    send<T>(entity: number, type: MessageType<T>, fields?: Partial<NoInfer<T>>): void;
    /** Makes a call and waits for the server's verdict. */
    call<T>(entity: number, type: MessageType<T>, fields?: Partial<NoInfer<T>>): Promise<void>;
    /** Leaves the battle. */
    close(): void;
}
