/** Friends, parties and invitations: the messages of social.proto. */
import type { MusterError } from "./error.js";
import { choice, failure, list, nested, number, shape, text } from "./shape.js";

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

export const Member = shape<Member>("Member", { playerId: text, name: text });

export const Friend = shape<Friend>("Friend", {
  player: nested(Member),
  friendship: choice("FRIENDSHIP_", "none"),
  presence: choice("PRESENCE_", "offline"),
});

export const Friends = shape<Friends>("Friends", { friends: list(nested(Friend)), blocked: list(text), muted: list(text) });
export const Invitation = shape<Invitation>("Invitation", { from: nested(Member), partyId: text, roomId: text, mode: text });
export const Party = shape<Party>("Party", { partyId: text, leaderId: text, members: list(nested(Member)), revision: number });
export const PartyLeft = shape<PartyLeft>("PartyLeft", { partyId: text, reason: failure });
