/** What a Lobby tells a session unasked. */
import { ChatLine } from "./chat.js";
import { Queued, QueueFailed, ReadyCheck } from "./match.js";
import { Announcement, Mail, Profile, Rewarded } from "./player.js";
import { Room, RoomLeft } from "./room.js";
import { Friend, Invitation, Party, PartyLeft } from "./social.js";
import { Assigned } from "./wire.js";
/** Brings the whereabouts up to date, and then emits the message's event. */
export function dispatch(message, where, emit) {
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
