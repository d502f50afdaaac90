/** Numbers and times, as the page shows them. */
import type { Amounts } from "/sdk/index.js";

export function signed(amount: number): string {
  return amount.toLocaleString(undefined, { signDisplay: "exceptZero" });
}

export function amounts(change: Amounts): string {
  return Object.entries(change)
    .map(([currency, amount]) => `${signed(amount)} ${currency}`)
    .join(", ");
}

export function clock(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

export function date(unixMs: number): string {
  return new Date(unixMs).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
