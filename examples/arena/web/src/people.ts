/** Friends, and what can be done with any player whose name is clicked. */
import type { Friend, Friends, Member, Session } from "/sdk/index.js";
import { button, byId, fill, input, make, onClick, onSubmit, setText, words } from "./dom.js";
import { toast } from "./toast.js";

interface Hooks {
  message(player: Member): unknown;
  inviteToParty(player: Member): unknown;
  /** A player has been muted or blocked, or is so no longer. */
  hidden(): unknown;
}

type Action = [label: string, run: () => unknown];

const presences = { offline: "offline", online: "online", in_battle: "in a battle" };

export class People {
  readonly #session: Session;
  readonly #hooks: Hooks;
  #all: Friends = { friends: [], blocked: [], muted: [] };
  /** The names of those who were muted or blocked in this session. The Lobby keeps only their ids. */
  readonly #names = new Map<string, string>();

  constructor(session: Session, hooks: Hooks) {
    this.#session = session;
    this.#hooks = hooks;
    session.on("friend", (friend) => {
      this.#set(friend);
      const { player } = friend;
      if (friend.friendship === "received") toast(player.playerId, [words(player.name), " asks to be your friend."], { actions: { Accept: () => this.#add(player.playerId) } });
    });
    setText("own-id", session.playerId);
    onClick("close-person", () => byId("person", HTMLDialogElement).close());
    onSubmit("friend-form", async () => {
      await this.#add(input("friend-id").value.trim());
      input("friend-id").value = "";
    });
  }

  async load(): Promise<void> {
    this.#draw(await this.#session.friends());
  }

  /** A player's name. Another's opens the menu for that player. */
  name(player: Member): HTMLElement {
    if (player.playerId === this.#session.playerId) return make("span", "name own", words(player.name));
    const element = button("", () => this.#menu(player), "name");
    element.replaceChildren(words(player.name));
    return element;
  }

  async #add(playerId: string): Promise<void> {
    this.#set(await this.#session.addFriend(playerId));
  }

  async #remove(player: Member): Promise<void> {
    await this.#session.removeFriend(player.playerId);
    this.#set({ player, friendship: "none", presence: "offline" });
  }

  async #hide(player: Member, change: Promise<Friends>): Promise<void> {
    this.#names.set(player.playerId, player.name);
    this.#draw(await change);
    await this.#hooks.hidden();
  }

  #set(friend: Friend): void {
    const friends = this.#all.friends.filter((f) => f.player.playerId !== friend.player.playerId);
    if (friend.friendship !== "none") friends.push(friend);
    this.#draw({ ...this.#all, friends });
  }

  #draw(all: Friends): void {
    this.#all = all;
    const weight = (f: Friend) => (f.friendship === "received" ? 0 : f.presence === "offline" ? 2 : 1);
    const friends = [...all.friends].sort((a, b) => weight(a) - weight(b) || a.player.name.localeCompare(b.player.name));
    const hidden = [...new Set([...all.blocked, ...all.muted])].map((playerId) => {
      const name = this.name({ playerId, name: this.#names.get(playerId) ?? playerId });
      return make("li", "", make("i", "dot hidden"), make("span", "grow", name), make("span", "small", all.blocked.includes(playerId) ? "blocked" : "muted"));
    });
    fill("friends", [...friends.map((friend) => this.#row(friend)), ...hidden]);
  }

  #row({ player, friendship, presence }: Friend): HTMLElement {
    const row = make("li", "", make("i", `dot ${presence}`), make("span", "grow", this.name(player)));
    if (friendship === "received") {
      row.append(button("Accept", () => this.#add(player.playerId), "primary compact"), button("Decline", () => this.#remove(player), "quiet compact"));
    } else {
      row.append(make("span", "small", friendship === "sent" ? "asked" : presences[presence]));
    }
    return row;
  }

  #menu(player: Member): void {
    const dialog = byId("person", HTMLDialogElement);
    setText("person-name", player.name);
    setText("person-id", player.playerId);
    fill("person-actions", this.#actions(player).map(([label, run]) => button(label, () => (dialog.close(), run()))));
    dialog.showModal();
  }

  #actions(player: Member): Action[] {
    const session = this.#session;
    const { party, room } = session;
    const id = player.playerId;
    if (this.#all.blocked.includes(id)) return [["Unblock", () => this.#hide(player, session.block(id, false))]];
    const among = (group?: { members: Member[] }) => group?.members.some((m) => m.playerId === id);
    const friendship = this.#all.friends.find((f) => f.player.playerId === id)?.friendship ?? "none";
    const muted = this.#all.muted.includes(id);
    const actions: Action[] = [["Message", () => this.#hooks.message(player)]];

    if (friendship === "none" || friendship === "received") actions.push(["Add friend", () => this.#add(id)]);
    else actions.push([friendship === "sent" ? "Withdraw request" : "Remove friend", () => this.#remove(player)]);

    if (!party || party.leaderId === session.playerId) {
      if (among(party)) actions.push(["Make leader", () => session.handOverParty(id)], ["Kick from party", () => session.kickFromParty(id)]);
      else actions.push(["Invite to party", () => this.#hooks.inviteToParty(player)]);
    }
    if (room && !among(room)) {
      actions.push(["Invite to room", () => session.inviteToRoom(id).then(() => toast("invited", ["You have invited ", words(player.name), "."]))]);
    } else if (room?.hostId === session.playerId) {
      actions.push(["Kick from room", () => session.kickFromRoom(id)]);
    }
    actions.push([muted ? "Unmute" : "Mute", () => this.#hide(player, session.mute(id, !muted))], ["Block", () => this.#hide(player, session.block(id))]);
    return actions;
  }
}
