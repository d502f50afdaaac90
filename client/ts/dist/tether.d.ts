import type { Content } from "./content.js";
import { MusterError } from "./error.js";
import type { Link, LinkStats, Visit } from "./link.js";
import type { Token } from "./login.js";
import type { Message } from "./message.js";
/** One login. */
export interface SignedIn {
    playerId: string;
    sessionId: string;
    /** The battle that the player was still in, or "". */
    battleId: string;
    token: Token;
}
/** A login that has come through to its Lobby. */
export interface Entry {
    signedIn: SignedIn;
    content: Content;
    link: Link;
    login: Visit;
    lobby: Visit;
}
/** The way back in. */
export interface Entrance {
    /** How long to try; 0 for not at all. */
    patienceMs: number;
    /** Signs the same player in again, unless another device has done so since. */
    enter(lost: SignedIn): Promise<Entry>;
    /** Rejects if Login cannot be reached. */
    probe(): Promise<unknown>;
}
export interface Holder {
    event(message: Message): void;
    suspended(suspended: boolean): void;
    moved(lobby: Visit): void;
    /** The Lobby's session is gone, and signedIn or close follows. */
    lost(): void;
    signedIn(signedIn: SignedIn): void;
    close(reason: MusterError): void;
}
/** A session's link to one Lobby after another. */
export declare class Tether {
    #private;
    entry: Entry;
    /** Why the session ended, once it has. */
    error: MusterError | undefined;
    constructor(entry: Entry, entrance: Entrance, holder: Holder);
    get stats(): LinkStats;
    /** Waits while there is no socket. A request that was sent on a link that is then lost is not repeated. */
    request(message: Message): Promise<object | undefined>;
    close(): void;
}
