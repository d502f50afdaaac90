/** The player's party. What its leader can do is in each member's menu. */
import type { Member, Session } from "/sdk/index.js";
import { byId, fill, make, onClick, showError, words } from "./dom.js";
import type { People } from "./people.js";
import { toast } from "./toast.js";

const invitationMs = 60_000;

export class PartyList {
  readonly #session: Session;
  readonly #people: People;
  readonly #changed: () => void;

  constructor(session: Session, people: People, changed: () => void) {
    this.#session = session;
    this.#people = people;
    this.#changed = changed;
    session.on("party", () => this.#draw());
    session.on("partyLeft", ({ reason }) => (showError(reason.message), this.#draw()));
    session.on("invitation", ({ from, partyId }) => {
      const join = () => session.joinParty(partyId).then(() => this.#draw());
      if (partyId) toast(partyId, [words(from.name), " invites you to a party."], { actions: { Join: join }, ms: invitationMs });
    });
    onClick("leave-party", () => session.leaveParty().finally(() => this.#draw()));
  }

  async invite(player: Member): Promise<void> {
    await this.#session.inviteToParty(player.playerId);
    toast("invited", ["You have invited ", words(player.name), "."]);
    this.#draw();
  }

  #draw(): void {
    const { party } = this.#session;
    byId("party").hidden = !party;
    fill(
      "party-members",
      (party?.members ?? []).map((m) => make("li", "", this.#people.name(m), make("span", "small", m.playerId === party?.leaderId ? " leader" : ""))),
    );
    this.#changed();
  }
}
