import { Link, type SocketConstructor, type Visit } from "./link.js";
import type { Hop } from "./wire.js";
/** Opens the door that a hop leads to. */
export declare function follow(role: Visit["role"], hop: Hop, Socket?: SocketConstructor): Promise<[Link, Visit]>;
export declare function visitOf(role: Visit["role"], hop: Hop): Visit;
