import { byId, setText } from "./dom.js";
export function startOverlay(battle, signal) {
    let last = { stats: battle.stats, at: performance.now() };
    const timer = setInterval(() => {
        const now = { stats: battle.stats, at: performance.now() };
        setText("network", describe(now.stats, last.stats, (now.at - last.at) / 1000));
        last = now;
    }, 1000);
    signal.addEventListener("abort", () => clearInterval(timer));
    addEventListener("keydown", ({ code, repeat }) => code === "KeyN" && !repeat && byId("network").toggleAttribute("hidden"), { signal });
}
function describe(now, was, seconds) {
    const row = (name, count, bytes) => name.padEnd(12) + (count / seconds).toFixed(0).padStart(5) + (bytes / seconds).toFixed(0).padStart(9);
    const rows = (after, before) => [...after].map(([name, { count, bytes }]) => row(`  ${name.slice(name.lastIndexOf(".") + 1)}`, count - (before.get(name)?.count ?? 0), bytes - (before.get(name)?.bytes ?? 0)));
    return [
        `RTT ${now.rttMs.toFixed(0)} ms, loss ${(100 * now.loss).toFixed(0)}%${now.suspended ? ", reconnecting" : ""}`,
        "a second    count    bytes",
        row("In", now.packetsIn - was.packetsIn, now.bytesIn - was.bytesIn),
        row("Out", now.packetsOut - was.packetsOut, now.bytesOut - was.bytesOut),
        "Entities",
        ...rows(now.classes, was.classes),
        "Messages",
        ...rows(now.messages, was.messages),
    ].join("\n");
}
