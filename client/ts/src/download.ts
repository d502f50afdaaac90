import { Content } from "./content.js";
import { MusterError } from "./error.js";
import { sha256 } from "./sha256.js";

const tries = 5;
const firstBackOffMs = 100;
/** How long a download may bring nothing. */
const stallMs = 20_000;
const maxSize = 256 * 2 ** 20;
const keptVersions = 4;

/** Says which data a client should have. */
export interface Offer {
  digest?: string;
  size?: number;
  url?: string;
}

/** Keeps the game's data between runs. A browser needs none: its HTTP cache does that. Its failures are passed over. */
export interface ContentCache {
  get(digest: string): Promise<Uint8Array | undefined>;
  put(digest: string, packed: Uint8Array): Promise<void>;
}

/** By digest, the newest last. All sessions share them. */
const editions = new Map<string, Promise<Content>>();

/** Returns the data that a server has named, from memory, the cache or the network. */
export function obtain(offer: Offer | undefined, cache: ContentCache | undefined): Promise<Content> {
  if (!offer) return Promise.resolve(new Content());
  const { digest = "", size = 0, url = "" } = offer;
  if (!/^[0-9a-f]{64}$/.test(digest) || size > maxSize) {
    return Promise.reject(new MusterError("bad_frame", "the server names game data with a malformed digest or size"));
  }
  const edition = editions.get(digest) ?? load(digest, size, url, cache);
  editions.set(digest, edition);
  edition.catch(() => editions.get(digest) === edition && editions.delete(digest));
  for (const old of [...editions.keys()].slice(0, -keptVersions)) editions.delete(old);
  return edition;
}

async function load(digest: string, size: number, url: string, cache: ContentCache | undefined): Promise<Content> {
  let packed = await cache?.get(digest).catch(() => undefined);
  if (!packed || sha256(packed) !== digest) {
    packed = await download(digest, size, url);
    await cache?.put(digest, packed).catch(() => undefined);
  }
  return new Content(digest.slice(0, 16), packed);
}

/** Tries again, since behind one address may be a Login that stops or has another version. */
async function download(digest: string, size: number, url: string): Promise<Uint8Array> {
  for (let attempt = 1; ; attempt++) {
    try {
      const packed = await get(url, size, attempt === 1 ? "default" : "reload");
      if (sha256(packed) === digest) return packed;
      throw new Error("what came is not what the server named; a proxy or a cache may have changed it");
    } catch (error) {
      if (attempt === tries) throw new MusterError("unavailable", `cannot download the game's data from ${url}: ${(error as Error).message}`);
    }
    await new Promise((resume) => setTimeout(resume, Math.random() * firstBackOffMs * 2 ** attempt));
  }
}

async function get(url: string, size: number, cache: RequestCache): Promise<Uint8Array> {
  const stop = new AbortController();
  const watch = () => setTimeout(() => stop.abort(new Error(`nothing came for ${stallMs / 1000}s`)), stallMs);
  let timer = watch();
  try {
    const response = await fetch(url, { cache, signal: stop.signal });
    if (response.status !== 200 || !response.body) throw new Error(`it answers ${response.status}`);
    const packed = new Uint8Array(size);
    const reader = response.body.getReader();
    let filled = 0;
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      if (filled + part.value.length > size) throw new Error("more came than the server named");
      packed.set(part.value, filled);
      filled += part.value.length;
      clearTimeout(timer);
      timer = watch();
    }
    return packed.subarray(0, filled);
  } finally {
    clearTimeout(timer);
    stop.abort();
  }
}
