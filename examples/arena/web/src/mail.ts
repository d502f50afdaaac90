/** The inbox. */
import type { Mail, Profile, Session } from "/sdk/index.js";
import { attempt, button, fill, make, words } from "./dom.js";
import { amounts, date } from "./format.js";
import { openTab, setBadge } from "./tabs.js";
import { toast } from "./toast.js";

function unclaimed(mail: Mail): boolean {
  return !mail.claimed && Object.keys(mail.reward).length > 0;
}

export class Inbox {
  readonly #session: Session;
  readonly #paid: (profile: Profile) => void;

  constructor(session: Session, paid: (profile: Profile) => void) {
    this.#session = session;
    this.#paid = paid;
    session.on("mail", ({ subject }) => {
      toast("mail", [make("b", "", "Mail "), words(subject)], { actions: { Read: () => openTab("mail") } });
      attempt(this.load());
    });
  }

  async load(): Promise<void> {
    const all = await this.#session.mail();
    setBadge("mail", String(all.length || ""));
    fill("inbox", all.map((mail) => this.#letter(mail)));
  }

  #letter(mail: Mail): HTMLElement {
    const session = this.#session;
    const claim = async () => {
      this.#paid(await session.claimMail(mail.mailId));
      await this.load();
    };
    const remove = () => session.deleteMail(mail.mailId).then(() => this.load());
    const when = date(mail.sentUnixMs) + (mail.expiresUnixMs ? `, until ${date(mail.expiresUnixMs)}` : "");
    const action = unclaimed(mail) ? button(`Claim ${amounts(mail.reward)}`, claim, "primary compact") : button("Delete", remove, "compact");
    const text = Object.assign(make("p", "", mail.text), { dir: "auto" });
    return make("li", "", make("b", "", words(mail.subject)), text, make("div", "row", make("span", "small grow", when), action));
  }
}
