/** The account: linking a guest, signing out, export and deletion. */
import { account, linkAccount, register, signOut, signOutEverywhere, type Session } from "/sdk/index.js";
import { byId, input, make, onClick, onSubmit, setText, words } from "./dom.js";
import { date } from "./format.js";
import { forgetGuest, tab } from "./memory.js";
import { toast } from "./toast.js";

export class Account {
  readonly #session: Session;

  constructor(session: Session) {
    this.#session = session;
    const leave = async (revoke: typeof signOut) => {
      tab.set("token", "");
      session.close();
      await revoke(location.origin, session.token.token);
    };
    onClick("sign-out", () => leave(signOut));
    onClick("sign-out-everywhere", () => leave(signOutEverywhere));
    onSubmit("link-form", async () => {
      const credential = register(input("link-name").value, input("link-password").value);
      const { name } = await linkAccount(location.origin, session.token.token, credential);
      input("link-password").value = "";
      forgetGuest();
      toast("linked", ["From now on, sign in as ", words(name), "."]);
      await this.load();
    });
    onClick("export", async () => download("muster-player.json", JSON.stringify(await session.export(), null, 2)));
    onClick("delete-account", async () => {
      if (!confirm("Delete this account, with its players in every zone? This cannot be undone.")) return;
      await session.deleteAccount();
      forgetGuest();
    });
  }

  async load(): Promise<void> {
    const { name, methods, zones, createdUnixMs } = await account(location.origin, this.#session.token.token);
    setText("account-title", name || "Guest");
    setText("account-facts", `Signs in by ${methods.join(" or ")}. Plays in ${zones.join(", ")}. Since ${date(createdUnixMs)}.`);
    byId("link-form").hidden = methods.includes("password");
  }
}

function download(name: string, json: string): void {
  const url = URL.createObjectURL(new Blob([json], { type: "application/json" }));
  Object.assign(make("a", ""), { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
