/** The world's chat, the party's, the room's and the direct ones, shown one at a time. */
import type { Chat, ChatLine, Member, Session } from "/sdk/index.js";
import { attempt, button, byId, fill, input, make, onSubmit, words } from "./dom.js";
import { date } from "./format.js";
import type { People } from "./people.js";
import { openTab, setBadge } from "./tabs.js";

const keptLines = 200;

interface Talk {
  chat: Chat;
  label: string;
  unread: boolean;
}

export class Chats {
  readonly #session: Session;
  readonly #people: People;
  /** By "world", "party", "room" or the other player's id. */
  readonly #talks = new Map<string, Talk>([["world", { chat: "world", label: "World", unread: false }]]);
  /** The ids of the party and the room whose chats those are. */
  readonly #groups: { party?: string; room?: string } = {};
  #shown = "world";
  /** Those of the chat that is shown. Each visit to a chat has its own list. */
  #lines: ChatLine[] = [];

  constructor(session: Session, people: People) {
    this.#session = session;
    this.#people = people;
    session.on("line", (line) => this.#hear(line));
    onSubmit("say-form", async () => {
      const box = input("say");
      const text = box.value;
      await session.say(this.#talks.get(this.#shown)?.chat ?? "world", text);
      if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
    });
    this.#drawTabs();
  }

  async load(): Promise<void> {
    const [conversations] = await Promise.all([this.#session.conversations(), this.#session.joinWorld()]);
    for (const { player, unread } of conversations) this.#direct(player).unread ||= unread;
    if (conversations.some((c) => c.unread)) setBadge("social", "•");
    await this.refresh();
  }

  /** Reads the chat that is shown again, which leaves out those who are now muted. */
  refresh(): Promise<void> {
    return this.#open(this.#shown);
  }

  async openDirect(player: Member): Promise<void> {
    this.#direct(player);
    if (!byId("say").offsetParent) openTab("social");
    input("say").focus();
    await this.#open(player.playerId);
  }

  /** Adds and drops the chats of the party and the room. */
  follow(): void {
    const now = { party: this.#session.party?.partyId, room: this.#session.room?.roomId };
    for (const [chat, label] of [["party", "Party"], ["room", "Room"]] as const) {
      if (this.#groups[chat] === now[chat]) continue;
      this.#groups[chat] = now[chat];
      if (now[chat]) this.#talks.set(chat, { chat, label, unread: false });
      else this.#talks.delete(chat);
      if (this.#shown === chat) attempt(this.#open("world"));
      else this.#drawTabs();
    }
  }

  #direct(player: Member): Talk {
    const talk = this.#talks.get(player.playerId) ?? { chat: player, label: player.name, unread: false };
    this.#talks.set(player.playerId, talk);
    return talk;
  }

  async #open(key: string): Promise<void> {
    const talk = this.#talks.get(key);
    if (!talk) return;
    const meanwhile: ChatLine[] = [];
    [this.#shown, this.#lines, talk.unread] = [key, meanwhile, false];
    this.#drawTabs();
    fill("lines", []);
    const history = await this.#session.history(talk.chat);
    if (this.#lines !== meanwhile) return;
    this.#lines = [];
    fill("lines", []);
    for (const line of [...history, ...meanwhile]) this.#append(line);
  }

  #hear(line: ChatLine): void {
    const own = line.from.playerId === this.#session.playerId;
    const key = line.kind !== "direct" ? line.kind : own ? line.toPlayerId : line.from.playerId;
    const talk = line.kind === "direct" && !own ? this.#direct(line.from) : this.#talks.get(key);
    if (!own && key !== "world" && byId("home").dataset.tab !== "social") setBadge("social", "•");
    if (key === this.#shown) return this.#append(line);
    if (!talk || talk.unread) return;
    talk.unread = true;
    this.#drawTabs();
  }

  #append(line: ChatLine): void {
    if (line.number <= (this.#lines.at(-1)?.number ?? 0)) return; // the history had it too
    const list = byId("lines");
    const atEnd = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
    list.append(Object.assign(make("li", "", this.#people.name(line.from), " ", words(line.text, "said")), { title: date(line.unixMs) }));
    if (this.#lines.push(line) > keptLines) {
      this.#lines.shift();
      list.firstElementChild?.remove();
    }
    if (atEnd) list.scrollTop = list.scrollHeight;
  }

  #drawTabs(): void {
    const tabs = [...this.#talks].map(([key, { chat, label, unread }]) => {
      const tab = button("", () => this.#open(key), `${unread ? "unread" : ""} ${typeof chat === "string" ? chat : "direct"}`);
      tab.replaceChildren(words(label));
      tab.ariaCurrent = key === this.#shown ? "true" : null;
      return tab;
    });
    fill("chat-tabs", tabs);
  }
}
