/** Gathers the pages of a player's export. */
import { ChatLine } from "./chat.js";
import { MusterError } from "./error.js";
import type { Account } from "./login.js";
import { unpack, type Any, type Message } from "./message.js";
import { Mail, Order, Profile } from "./player.js";
import { Score } from "./rank.js";
import { list, nested, number, optional, shape, text } from "./shape.js";
import { Friends } from "./social.js";

/** All that is kept of a player. */
export interface Export {
  account: Account;
  profile: Profile;
  /** The game's own data, if it keeps any. */
  data: Message | undefined;
  friends: Friends;
  mail: Mail[];
  scores: Score[];
  orders: Order[];
  /** What the player has said in direct chats, as far as they keep it. */
  lines: ChatLine[];
}

const account = shape<Account>("Account", { accountId: text, name: text, createdUnixMs: number, methods: list(text), zones: list(text) });

const Export = shape<Export>("Export", {
  account: nested(account),
  profile: nested(Profile),
  data: optional((value) => unpack(value as Any)),
  friends: nested(Friends),
  mail: list(nested(Mail)),
  scores: list(nested(Score)),
  orders: list(nested(Order)),
  lines: list(nested(ChatLine)),
});

/** Reads page after page, and waits when the Lobby asks it to. */
export async function gather(read: (cursor: string) => Promise<object | undefined>): Promise<Export> {
  const all: Record<string, unknown> = {};
  for (let cursor = ""; ; ) {
    try {
      const { next, ...page } = { ...(await read(cursor)) } as Record<string, unknown>;
      for (const [key, value] of Object.entries(page)) {
        all[key] = Array.isArray(value) ? ((all[key] ?? []) as unknown[]).concat(value) : value;
      }
      cursor = text(next);
      if (!cursor) return Export.fill(all);
    } catch (error) {
      if (!(error instanceof MusterError && error.code === "rate_limited")) throw error;
      await new Promise((resolve) => setTimeout(resolve, Math.max(10, error.retryAfterMs)));
    }
  }
}
