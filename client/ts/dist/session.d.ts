import { Battle } from "./battle.js";
import { Emitter } from "./emitter.js";
import { MusterError } from "./error.js";
import type { Link, LinkStats, SocketConstructor, Visit } from "./link.js";
import type { Message } from "./message.js";
import { Assigned, Profile, Room, type Mode } from "./wire.js";
export interface SessionEvents {
    /** The link has lost its socket and dials again (true), or has one again (false). */
    suspended: boolean;
    /** A result has changed the profile. */
    profile: Profile;
    /** The room's members have changed. */
    room: Room;
    assigned: Assigned;
    queueFailed: MusterError;
    /** A message of the game's own. */
    event: Message;
    /** The last event. The code "replaced" means that the account has logged in elsewhere. */
    close: MusterError;
}
/** A signed-in player's link to its Lobby. It stays open during battles. Failures are MusterErrors. */
export declare class Session extends Emitter<SessionEvents> {
    #private;
    readonly playerId: string;
    readonly sessionId: string;
    /** Use login. */
    constructor(link: Link, playerId: string, sessionId: string, hops: Visit[], Socket?: SocketConstructor);
    /** The hops taken: Login, the Lobby, and the newest battle's worker. */
    get hops(): readonly Visit[];
    /** The newest state of the room that the player is in. */
    get room(): Room | undefined;
    /** Why the session ended, once it has. */
    get error(): MusterError | undefined;
    /** The traffic of the link to the Lobby. */
    get stats(): LinkStats;
    /** Estimates the Lobby's clock, in milliseconds since 1970. */
    serverTime(): number;
    profile(): Promise<Profile>;
    modes(): Promise<Mode[]>;
    /** Queues, waits for a match and joins the battle. */
    play(mode: string): Promise<Battle>;
    /** Asks for a match. assignment() gives the outcome. */
    queue(mode: string): Promise<void>;
    /** Gives up the ticket. A waiting assignment() or play() rejects with the code "left". */
    leaveQueue(): Promise<void>;
    /** Opens a room with this player as its host. */
    openRoom(mode: string): Promise<Room>;
    joinRoom(roomId: string): Promise<Room>;
    /** A waiting assignment() rejects with the code "left". */
    leaveRoom(): Promise<void>;
    /** Starts the room's battle. Only the host may; every member gets an assignment. */
    startRoom(): Promise<void>;
    /** Waits until the queue or the room leads to a battle. Each assignment is returned once. */
    assignment(): Promise<Assigned>;
    /** Follows the hop to the battle. Add listeners before the next await, and none is missed. */
    join(assigned: Assigned): Promise<Battle>;
    /** Joins a running battle as a spectator, if its mode allows that. */
    watch(battleId: string): Promise<Battle>;
    /** Signs out. A battle has a link of its own and goes on. */
    close(): void;
}
