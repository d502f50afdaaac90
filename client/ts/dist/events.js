/** What a Lobby tells a session unasked. */
import { ChatLine } from "./chat.js";
import { MusterError } from "./error.js";
import { Queued, QueueFailed, ReadyCheck } from "./match.js";
import { Announcement, Mail, Profile, Rewarded } from "./player.js";
import { Room, RoomLeft } from "./room.js";
import { Friend, Invitation, Party, PartyLeft } from "./social.js";
import { Assigned } from "./wire.js";
/** Turns what a tether reports into events. The whereabouts are up to date before each. */
export function holder(where, emit) {
    return {
        event: (message) => dispatch(message, where, emit),
        suspended: (suspended) => emit("suspended", suspended),
        moved: (lobby) => emit("moved", lobby),
        signedIn: (signedIn) => emit("signedIn", signedIn),
        lost() {
            const { party, room, ticket } = where;
            const reason = new MusterError("unavailable", "the player's Lobby was lost");
            where.party = undefined;
            if (room ?? ticket)
                where.settle(reason);
            if (ticket)
                emit("queueFailed", reason);
            if (room)
                emit("roomLeft", { roomId: room.roomId, reason });
            if (party)
                emit("partyLeft", { partyId: party.partyId, reason });
        },
        close(reason) {
            where.end(reason);
            emit("close", reason);
        },
    };
}
function dispatch(message, where, emit) {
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
