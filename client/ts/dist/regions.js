/** Times the way to each region. */
import { MusterError } from "./error.js";
import { list, nested, shape, text } from "./shape.js";
/** The first round trip also opens the connection, so the least of these counts. */
const trips = 4;
const timeoutMs = 3000;
const Region = shape("Region", { name: text, websocketUrl: text });
export const Regions = shape("Regions", { regions: list(nested(Region)) });
/** Returns whole milliseconds by region, less those that do not answer. Rejects if none does. */
export async function measure(regions) {
    const results = await Promise.allSettled(regions.map(async (r) => [r.name, await roundTrip(r.websocketUrl)]));
    const times = results.filter((result) => result.status === "fulfilled").map((result) => result.value);
    const [first] = results;
    if (times.length === 0 && first?.status === "rejected") {
        throw new MusterError("unavailable", `no region answers: ${regions[0]?.websocketUrl} (${String(first.reason)})`);
    }
    return Object.fromEntries(times);
}
async function roundTrip(door) {
    const url = new URL(door.replace(/^ws/, "http"));
    url.pathname = `${url.pathname.replace(/\/ws$/, "")}/ping`;
    const signal = AbortSignal.timeout(timeoutMs);
    let least = Infinity;
    try {
        for (let trip = 0; trip < trips; trip++) {
            const began = performance.now();
            const { status } = await fetch(url, { signal, redirect: "error" });
            if (status !== 204)
                throw new Error(`it answers with status ${status}`);
            least = Math.min(least, performance.now() - began);
        }
    }
    catch (error) {
        if (least === Infinity)
            throw error;
    }
    return Math.max(1, Math.ceil(least));
}
