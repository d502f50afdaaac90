// The dialogs that post operators' tasks.
import { call, messageOf } from "./api.js";
import { listZones } from "./cluster.js";
import { ask, choice, field, toast, type Question } from "./dialog.js";
import { h, type Child } from "./dom.js";

export type Job = Record<string, unknown>;

export interface Run {
  reached: number;
  refused: number;
  error?: { message: string };
}

export interface Task {
  id: string;
  state: string;
  job: Job;
  by?: { name: string; address: string };
  created: string;
  next?: string;
  run?: Run;
}

function newID(): string {
  return "console-" + Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function askTask(question: Omit<Question, "act">, job: (value: (field: string) => string) => Job): void {
  let id = newID(); // the same for each try, so that a lost answer does not make two tasks
  ask({
    ...question,
    async act(value) {
      const task = await call<Task>("POST", "tasks", { id, ...job(value) });
      if (task.state === "failed") {
        id = newID();
        throw new Error(task.run?.error?.message ?? "the task has failed");
      }
      return `${question.title}: ${task.state === "done" ? "done" : `${task.state}; follow it under Tasks`}.`;
    },
  });
}

const reason = (): Child => field("Reason", "the player is shown it", h("input", { name: "reason", maxlength: 500 }));
const spans: [string, string][] = [["1h", "1 hour"], ["1d", "1 day"], ["7d", "7 days"], ["30d", "30 days"]];

export function kick(player: string, name: string): void {
  const content = [h("p", {}, "The session ends. The player may sign in again."), reason()];
  askTask({ title: `Kick ${name}`, verb: "Kick", grave: true, content }, (value) => ({ kick: { player, reason: value("reason") } }));
}

export function ban(account: string, name: string): void {
  const content = [h("p", {}, "The account is put out of every zone, and cannot sign in."), reason(), field("For", "", choice("for", [...spans, ["", "Ever"]]))];
  askTask({ title: `Ban ${name}`, verb: "Ban", grave: true, content }, (value) => ({ ban: { account, reason: value("reason"), for: value("for") } }));
}

export function unban(account: string, name: string): void {
  askTask({ title: `Unban ${name}`, verb: "Unban", content: h("p", {}, "The account may sign in again.") }, () => ({ unban: { account } }));
}

export function mute(player: string, name: string): void {
  const content = [h("p", {}, "The player cannot speak in chats."), field("For", "", choice("for", [...spans, ["0s", "No longer"]]))];
  askTask({ title: `Silence ${name}`, verb: "Silence", content }, (value) => ({ silence: { player, for: value("for") } }));
}

/** Amounts stay text, which keeps all of their digits. */
function parseReward(text: string): Record<string, string> {
  return Object.fromEntries(text.split(",").filter((part) => part.trim() !== "").map((part) => {
    const [, amount, currency] = /^\s*(\d+)\s+(\w+)\s*$/.exec(part) ?? [];
    if (!amount || !currency) throw new Error("write a reward as amounts and currencies, such as: 100 coins, 5 gems");
    return [currency, amount];
  }));
}

function askMail(title: string, to: Child, address: (value: (field: string) => string) => Job): void {
  const content = [
    to,
    field("Subject", "", h("input", { name: "subject", required: true, maxlength: 100 })),
    field("Text", "", h("textarea", { name: "text", rows: 4, maxlength: 2000 })),
    field("Reward", "optional", h("input", { name: "reward", placeholder: "100 coins, 5 gems" })),
    field("Expires after", "", choice("expires", [["", "Never"], ...spans])),
  ];
  askTask({ title, verb: "Send", content }, (value) => ({
    mail: { ...address(value), subject: value("subject"), text: value("text"), reward: parseReward(value("reward")), expires_after: value("expires") },
  }));
}

export function mailPlayer(player: string, name: string): void {
  askMail(`Mail ${name}`, "", () => ({ players: [player] }));
}

function withZones(open: (zones: [string, string][]) => void): void {
  listZones().then(
    (zones) => (zones.length > 0 ? open(zones.map((zone) => [zone, zone])) : toast("No Lobby is running, so there is nobody to write to.")),
    (error) => toast(messageOf(error)));
}

export function mailZone(): void {
  withZones((zones) => askMail("Mail a zone", field("Zone", "every player of it gets the mail, online or not", choice("zone", zones)), (value) => ({ zone: value("zone") })));
}

export function announce(): void {
  withZones((zones) => {
    const content = [
      field("Text", "for everyone who is online", h("textarea", { name: "text", rows: 4, required: true, maxlength: 2000 })),
      field("Zone", "", choice("zone", [["", "All zones"], ...zones])),
    ];
    askTask({ title: "Announce", verb: "Send", content }, (value) => ({ announce: { text: value("text"), zone: value("zone") } }));
  });
}
