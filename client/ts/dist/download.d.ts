import { Content } from "./content.js";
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
/** Returns the data that a server has named, from memory, the cache or the network. */
export declare function obtain(offer: Offer | undefined, cache: ContentCache | undefined): Promise<Content>;
