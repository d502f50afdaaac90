import type { Content } from "./content.js";
import { type ContentCache } from "./download.js";
import { Inputs } from "./inputs.js";
import { History } from "./interpolation.js";
import type { Link, Visit } from "./link.js";
import type { Message } from "./message.js";
import { Mirror, type Traffic } from "./mirror.js";
import { type Trail } from "./trail.js";
import { Joined, type Hop } from "./wire.js";
/** Opens the door that a hop leads to. */
export type Follow = (hop: Hop) => Promise<[Link, Visit, ContentCache | undefined]>;
/** A stay in one battle. */
export declare class Leg {
    readonly link: Link;
    visit: Visit;
    readonly trail: Trail;
    readonly joined: Joined;
    readonly content: Content;
    readonly mirror: Mirror;
    readonly history: History;
    readonly inputs: Inputs;
    readonly messages: Map<string, Traffic>;
    /** Whether the player is shown the delayed picture. */
    interpolating: boolean;
    /** While the player follows into another battle, or looks for this one: what has come here meanwhile. */
    postponed: (() => void)[] | undefined;
    /** Resolves at Joined and with the data that it names, and holds back what follows it until the next task. */
    static enter(follow: Follow, hop: Hop, trail: Trail): Promise<Leg>;
    /** As enter, though the pass may have expired or the battle left its worker since they were given. */
    static reach(follow: Follow, hop: Hop, trail: Trail, old?: boolean): Promise<Leg>;
    private constructor();
    /** What the player is looking at, for the server to judge a call by. */
    get seenTick(): number;
    counted(message: Message): Message;
}
