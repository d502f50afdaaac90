/** What a Lobby tells a session unasked. */
import { ChatLine } from "./chat.js";
import { MusterError } from "./error.js";
import type { Visit } from "./link.js";
import { Queued, QueueFailed, ReadyCheck } from "./match.js";
import type { Message } from "./message.js";
import { Announcement, Mail, Profile, Rewarded } from "./player.js";
import { Room, RoomLeft } from "./room.js";
import { Friend, Invitation, Party, PartyLeft } from "./social.js";
import type { Holder, SignedIn } from "./tether.js";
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
  /** The session has lost its socket or its Lobby and requests wait (true), or it has one again (false). */
  suspended: boolean;
  /** The player has moved to another Lobby, and nothing was lost. */
  moved: Visit;
  /** The Lobby was lost, and the session has signed in again by itself. Events may have been missed, so read again what is shown. */
  signedIn: SignedIn;
  /** The last event. The code "replaced" means that the account has logged in elsewhere. */
  close: MusterError;
}

type Emit = <K extends keyof SessionEvents>(name: K, value: SessionEvents[K]) => void;

/** Turns what a tether reports into events. The whereabouts are up to date before each. */
export function holder(where: Whereabouts, emit: Emit): Holder {
  return {
    event: (message) => dispatch(message, where, emit),
    suspended: (suspended) => emit("suspended", suspended),
    moved: (lobby) => emit("moved", lobby),
    signedIn: (signedIn) => emit("signedIn", signedIn),
    lost() {
      const { party, room, ticket } = where;
      const reason = new MusterError("unavailable", "the player's Lobby was lost");
      where.party = undefined;
      if (room ?? ticket) where.settle(reason);
      if (ticket) emit("queueFailed", reason);
      if (room) emit("roomLeft", { roomId: room.roomId, reason });
      if (party) emit("partyLeft", { partyId: party.partyId, reason });
    },
    close(reason) {
      where.end(reason);
      emit("close", reason);
    },
  };
}

function dispatch(message: Message, where: Whereabouts, emit: Emit): void {
  const { fields } = message;
  switch (message.type) {
    case Profile.name:
      return emit("profile", Profile.fill(fields));
    case Rewarded.name:
      return emit("rewarded", Rewarded.fill(fields));
    case Mail.name:
      return emit("mail", Mail.fill(fields));
    case Announcement.name:
      return emit("announcement", Announcement.fill(fields));
    case Friend.name:
      return emit("friend", Friend.fill(fields));
    case Invitation.name:
      return emit("invitation", Invitation.fill(fields));
    case ChatLine.name:
      return emit("line", ChatLine.fill(fields));
    case ReadyCheck.name:
      return emit("readyCheck", ReadyCheck.fill(fields));
    case Party.name:
      return emit("party", where.seeParty(Party.fill(fields)));
    case Room.name:
      return emit("room", where.seeRoom(Room.fill(fields)));
    case Queued.name:
      return emit("queued", where.seeTicket(Queued.fill(fields)));
    case PartyLeft.name:
      where.party = undefined;
      return emit("partyLeft", PartyLeft.fill(fields));
    case RoomLeft.name: {
      const left = RoomLeft.fill(fields);
      where.settle(left.reason);
      return emit("roomLeft", left);
    }
    case QueueFailed.name: {
      const { error } = QueueFailed.fill(fields);
      where.settle(error);
      return emit("queueFailed", error);
    }
    case Assigned.name: {
      const assigned = Assigned.fill(fields);
      where.settle(assigned);
      return emit("assigned", assigned);
    }
    default:
      return emit("event", message);
  }
}
