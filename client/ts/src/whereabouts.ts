import { Deferred } from "./deferred.js";
import { MusterError } from "./error.js";
import type { Queued } from "./match.js";
import type { Room } from "./room.js";
import type { Party } from "./social.js";
import type { Assigned } from "./wire.js";

/**
 * A player's party, room and ticket, and its wait for a battle. They follow from answers
 * and events, and an event may overtake the answer to the request that caused it.
 */
export class Whereabouts {
  party: Party | undefined;
  room: Room | undefined;
  ticket: Queued | undefined;

  /** How the newest ticket or room ended, until next() takes it. */
  #outcome: Assigned | MusterError | undefined;
  #outcomes = 0;
  #waiter: Deferred<Assigned> | undefined;

  /** Keeps the newer of this party and the one known. */
  seeParty(party: Party): Party {
    if (this.party?.partyId !== party.partyId || this.party.revision <= party.revision) this.party = party;
    return this.party;
  }

  /** Keeps the newer of this room and the one known. */
  seeRoom(room: Room): Room {
    if (this.room?.roomId !== room.roomId || this.room.revision <= room.revision) this.room = room;
    return this.room;
  }

  seeTicket(ticket: Queued): Queued {
    if (this.ticket?.ticketId !== ticket.ticketId) this.#outcome = undefined; // the party's leader has queued again
    return (this.ticket = ticket);
  }

  /**
   * Starts a new wait for a battle. If the server agrees, an outcome that nobody took is
   * void. One that overtook the answer is not, and the wait is then over already.
   */
  async begin<T>(answer: Promise<T>, see: (value: T) => T): Promise<T> {
    const before = this.#outcomes;
    const value = await answer;
    if (this.#outcomes !== before) return value;
    this.#outcome = undefined;
    return see(value);
  }

  /** Ends the ticket or the room. */
  settle(outcome: Assigned | MusterError): void {
    this.#outcomes++;
    this.room = this.ticket = undefined;
    if (!this.#waiter) this.#outcome = outcome;
    else if (outcome instanceof MusterError) this.#waiter.reject(outcome);
    else this.#waiter.resolve(outcome);
    this.#waiter = undefined;
  }

  /** The player has given up its room or its ticket. It may never have had that, and still wait on the other. */
  leave(what: "room" | "ticket"): void {
    this[what] = undefined;
    if (this.room ?? this.ticket) return;
    this.#waiter?.reject(new MusterError("left", "the player no longer waits for a battle"));
    this.#waiter = undefined;
  }

  /** The session is over. */
  end(reason: MusterError): void {
    this.party = this.room = this.ticket = undefined;
    this.#waiter?.reject(reason);
  }

  /** Takes the outcome, or waits for it unless the session has ended. */
  async next(ended: MusterError | undefined): Promise<Assigned> {
    const outcome = this.#outcome ?? ended;
    this.#outcome = undefined;
    if (outcome instanceof MusterError) throw outcome;
    return outcome ?? (this.#waiter ??= new Deferred()).promise;
  }
}
