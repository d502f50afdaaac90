import { byId, onClick, setText } from "./dom.js";

/** "social" is a tab only on a narrow screen. A wide one always shows it, beside "play". */
const tabs = ["play", "social", "shop", "ranks", "mail", "account"] as const;
export type Tab = (typeof tabs)[number];

export function openTab(tab: Tab): void {
  byId("home").dataset.tab = tab;
  for (const other of tabs) {
    byId(`tab-${other}`).ariaCurrent = other === tab ? "page" : null;
    if (other !== "social") byId(other).hidden = other !== (tab === "social" ? "play" : tab);
  }
  if (tab === "social") setBadge(tab, "");
}

/** load holds what to do each time a tab is chosen. */
export function startTabs(load: Partial<Record<Tab, () => unknown>>): void {
  for (const tab of tabs) onClick(`tab-${tab}`, () => (openTab(tab), load[tab]?.()));
  openTab("play");
}

export function setBadge(tab: "social" | "mail", text: string): void {
  setText(`badge-${tab}`, text);
}
