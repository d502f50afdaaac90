import { MusterError } from "./error.js";
import type { Queued } from "./match.js";
import type { Room } from "./room.js";
import type { Party } from "./social.js";
import type { Assigned } from "./wire.js";
/**
 * A player's party, room and ticket, and its wait for a battle. They follow from answers
 * and events, and an event may overtake the answer to the request that caused it.
 */
export declare class Whereabouts {
    #private;
    party: Party | undefined;
    room: Room | undefined;
    ticket: Queued | undefined;
    /** Keeps the newer of this party and the one known. */
    seeParty(party: Party): Party;
    /** Keeps the newer of this room and the one known. */
    seeRoom(room: Room): Room;
    seeTicket(ticket: Queued): Queued;
    /**
     * Starts a new wait for a battle. If the server agrees, an outcome that nobody took is
     * void. One that overtook the answer is not, and the wait is then over already.
     */
    begin<T>(answer: Promise<T>, see: (value: T) => T): Promise<T>;
    /** Ends the ticket or the room. */
    settle(outcome: Assigned | MusterError): void;
    /** The player has given up its room or its ticket. It may never have had that, and still wait on the other. */
    leave(what: "room" | "ticket"): void;
    /** The session is over. */
    end(reason: MusterError): void;
    /** Takes the outcome, or waits for it unless the session has ended. */
    next(ended: MusterError | undefined): Promise<Assigned>;
}
