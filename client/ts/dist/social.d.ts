/** Friends, parties and invitations: the messages of social.proto. */
import type { MusterError } from "./error.js";
export interface Member {
    playerId: string;
    name: string;
}
export interface Friend {
    player: Member;
    /** "sent" is this player's request, and "received" the other's. "none" comes in the event that ends any of them. */
    friendship: "none" | "sent" | "received" | "mutual";
    /** Only friends see more than "offline". */
    presence: "offline" | "online" | "in_battle";
}
export interface Friends {
    /** Friends and requests, by name. */
    friends: Friend[];
    /** Player ids. */
    blocked: string[];
    muted: string[];
}
/** Holds for five minutes. One of partyId and roomId is set, for joinParty or joinRoom. */
export interface Invitation {
    from: Member;
    partyId: string;
    roomId: string;
    /** The room's. */
    mode: string;
}
export interface Party {
    partyId: string;
    leaderId: string;
    /** In the order in which they came. */
    members: Member[];
    revision: number;
}
export interface PartyLeft {
    partyId: string;
    /** "kicked", or "unavailable" if the party went with its Lobby. */
    reason: MusterError;
}
export declare const Member: import("./message.js").MessageType<Member>;
export declare const Friend: import("./message.js").MessageType<Friend>;
export declare const Friends: import("./message.js").MessageType<Friends>;
export declare const Invitation: import("./message.js").MessageType<Invitation>;
export declare const Party: import("./message.js").MessageType<Party>;
export declare const PartyLeft: import("./message.js").MessageType<PartyLeft>;
