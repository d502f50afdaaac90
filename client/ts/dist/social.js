import { choice, failure, list, nested, number, shape, text } from "./shape.js";
export const Member = shape("Member", { playerId: text, name: text });
export const Friend = shape("Friend", {
    player: nested(Member),
    friendship: choice("FRIENDSHIP_", "none"),
    presence: choice("PRESENCE_", "offline"),
});
export const Friends = shape("Friends", { friends: list(nested(Friend)), blocked: list(text), muted: list(text) });
export const Invitation = shape("Invitation", { from: nested(Member), partyId: text, roomId: text, mode: text });
export const Party = shape("Party", { partyId: text, leaderId: text, members: list(nested(Member)), revision: number });
export const PartyLeft = shape("PartyLeft", { partyId: text, reason: failure });
