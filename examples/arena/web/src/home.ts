/** Puts the panels of a signed-in player together. */
import type { Session } from "/sdk/index.js";
import { Account } from "./account.js";
import { Chats } from "./chats.js";
import { attempt, byId, fill, make, words } from "./dom.js";
import { Lobby } from "./lobby.js";
import { Inbox } from "./mail.js";
import { PartyList } from "./party.js";
import { People } from "./people.js";
import { Ranks } from "./ranks.js";
import { showProfile } from "./results.js";
import { Store } from "./shop.js";
import { startTabs } from "./tabs.js";
import { toast } from "./toast.js";

/** Each session starts from this, so that nothing of the last player's is left. */
const blank = byId("home").cloneNode(true);

/** onEnd runs once the session is over and no battle is being played. */
export async function openHome(session: Session, onEnd: () => void): Promise<Lobby> {
  byId("home").replaceWith(blank.cloneNode(true));
  const people: People = new People(session, {
    message: (player) => chats.openDirect(player),
    inviteToParty: (player) => party.invite(player),
    hidden: () => chats.refresh(),
  });
  const store = new Store(session);
  const lobby = new Lobby(session, people, { paint: () => store.colour, moved: () => chats.follow(), ended: onEnd });
  const chats = new Chats(session, people);
  const party = new PartyList(session, people, () => chats.follow());
  const inbox = new Inbox(session, (profile) => store.showWallet(profile));
  const ranks = new Ranks(session, people);
  const account = new Account(session);
  startTabs({ shop: () => store.load(), ranks: () => ranks.load(), mail: () => inbox.load(), account: () => account.load() });

  session.on("profile", showProfile);
  session.on("announcement", ({ announcementId, text }) => toast(announcementId, [make("b", "", "Announcement "), words(text)], { ms: Infinity }));
  session.on("suspended", (suspended) => (byId("reconnecting").hidden = !suspended));
  session.on("close", () => {
    byId("reconnecting").hidden = true;
    fill("toasts", []);
    byId("person", HTMLDialogElement).close();
  });

  const loadProfile = async () => {
    const [profile] = await Promise.all([session.profile(), store.loadShop()]);
    showProfile(profile);
    store.showWallet(profile);
  };
  const loadPanels = () => [people, chats, inbox].forEach((panel) => attempt(panel.load()));
  session.on("signedIn", () => (attempt(loadProfile()), loadPanels()));
  try {
    await loadProfile();
    await lobby.open();
  } catch (error) {
    session.close();
    throw error;
  }
  loadPanels();
  return lobby;
}
