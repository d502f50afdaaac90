/** Modes and rooms: the messages of lobby.proto. */
import type { MusterError } from "./error.js";
import { Member } from "./social.js";
export interface Mode {
    name: string;
    /** The size of each team. */
    teams: number[];
    /** An engine instance shown by Pixel Streaming. Reached through a room. */
    streamed: boolean;
    /** Run by an engine's dedicated server. */
    dedicated: boolean;
}
export interface RoomOptions {
    /** Whether rooms() shows it. If not, only its id leads to it. */
    listed?: boolean;
    /** At most 40 characters. */
    title?: string;
    /** Asked of all who were not invited. At most 64 characters. */
    password?: string;
}
export interface Room {
    roomId: string;
    mode: string;
    title: string;
    hostId: string;
    members: Member[];
    /** The ids of the members who are ready. The host need not be. */
    ready: string[];
    capacity: number;
    listed: boolean;
    /** It has a password. */
    locked: boolean;
    revision: number;
}
/** A room as the list shows it. */
export interface Listing {
    roomId: string;
    mode: string;
    title: string;
    host: Member;
    members: number;
    capacity: number;
    locked: boolean;
}
export interface RoomLeft {
    roomId: string;
    /** "kicked", or "unavailable" if the room went with its Lobby. */
    reason: MusterError;
}
export declare const Room: import("./message.js").MessageType<Room>;
export declare const Modes: import("./message.js").MessageType<{
    modes: Mode[];
}>;
export declare const Rooms: import("./message.js").MessageType<{
    rooms: Listing[];
}>;
export declare const RoomLeft: import("./message.js").MessageType<RoomLeft>;
