/** What a Lobby tells a session unasked. */
import { ChatLine } from "./chat.js";
import type { MusterError } from "./error.js";
import { Queued, ReadyCheck } from "./match.js";
import type { Message } from "./message.js";
import { Announcement, Mail, Profile, Rewarded } from "./player.js";
import { Room, RoomLeft } from "./room.js";
import { Friend, Invitation, Party, PartyLeft } from "./social.js";
import type { Whereabouts } from "./whereabouts.js";
import { Assigned } from "./wire.js";
export interface SessionEvents {
    /** A result or an order has changed the profile. */
    profile: Profile;
    /** A battle's result has been booked. */
    rewarded: Rewarded;
    mail: Mail;
    announcement: Announcement;
    /** The other player has changed the friendship, or its presence. */
    friend: Friend;
    invitation: Invitation;
    /** A line of any chat that the player is in, also its own. */
    line: ChatLine;
    party: Party;
    /** The player is out of the party without having asked. */
    partyLeft: PartyLeft;
    room: Room;
    /** The player is out of the room without having asked. */
    roomLeft: RoomLeft;
    /** The party's leader has queued, or the ticket's estimate has changed. */
    queued: Queued;
    /** Answer with answerReadyCheck. */
    readyCheck: ReadyCheck;
    /** The ticket has ended without a battle. */
    queueFailed: MusterError;
    assigned: Assigned;
    /** A message of the game's own; onEvent picks one type. */
    event: Message;
    /** The link has lost its socket and dials again (true), or has one again (false). */
    suspended: boolean;
    /** The last event. The code "replaced" means that the account has logged in elsewhere. */
    close: MusterError;
}
type Emit = <K extends keyof SessionEvents>(name: K, value: SessionEvents[K]) => void;
/** Brings the whereabouts up to date, and then emits the message's event. */
export declare function dispatch(message: Message, where: Whereabouts, emit: Emit): void;
export {};
