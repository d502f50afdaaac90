import { obtain } from "./download.js";
import { MusterError } from "./error.js";
import { Inputs } from "./inputs.js";
import { History } from "./interpolation.js";
import { count, Mirror } from "./mirror.js";
import { astray } from "./trail.js";
import { Joined } from "./wire.js";
const reportKey = 1;
const maxKept = 8192;
/** Keeps the link going while work runs, and what it brings for the receiver that comes next. Unreliable deltas will be repeated. */
async function keepFor(link, work) {
    const kept = [];
    const keep = (step) => {
        if (kept.push(step) > maxKept)
            link.close(new MusterError("too_slow", `${maxKept} updates have come while the game's data downloads`));
    };
    link.hold();
    link.receiver = {
        event: (message) => keep(() => link.receiver?.event(message)),
        delta: (delta) => keep(() => link.receiver?.delta?.(delta)),
        chunk: (chunk) => keep(() => link.receiver?.chunk?.(chunk)),
        moved: (to) => keep(() => link.receiver?.moved?.(to)),
        suspended: (now) => keep(() => link.receiver?.suspended?.(now)),
        unreliable: () => undefined,
        close: () => undefined,
    };
    const outcome = await work.catch((error) => {
        link.close();
        throw error;
    });
    if (link.error)
        throw link.error;
    link.hold(kept);
    return outcome;
}
/** A stay in one battle. */
export class Leg {
    link;
    visit;
    trail;
    joined;
    content;
    mirror;
    history;
    inputs;
    messages = new Map();
    /** Whether the player is shown the delayed picture. */
    interpolating = false;
    /** While the player follows into another battle, or looks for this one: what has come here meanwhile. */
    postponed;
    /** Resolves at Joined and with the data that it names, and holds back what follows it until the next task. */
    static async enter(follow, hop, trail) {
        const [link, visit, cache] = await follow(hop);
        link.trail = trail;
        if (!trail.spectator)
            link.outlivePage();
        return new Promise((resolve, reject) => {
            link.receiver = {
                close: reject,
                event({ type, fields }) {
                    if (type !== Joined.name) {
                        link.close(new MusterError("bad_frame", `the battle began with ${type} instead of Joined`));
                        return;
                    }
                    const joined = Joined.fill(fields);
                    resolve(keepFor(link, obtain(joined.content, cache)).then((content) => new Leg(link, visit, trail, joined, content)));
                },
            };
        });
    }
    /** As enter, though the pass may have expired or the battle left its worker since they were given. */
    static async reach(follow, hop, trail, old = true) {
        try {
            return await Leg.enter(follow, hop, trail);
        }
        catch (error) {
            const next = astray(error) ? await trail.search() : undefined;
            const expired = old && error instanceof MusterError && error.code === "pass_expired";
            if (!next || (next.nodeId === hop.nodeId && !expired))
                throw error;
            return Leg.reach(follow, next, trail, false);
        }
    }
    constructor(link, visit, trail, joined, content) {
        this.link = link;
        this.visit = visit;
        this.trail = trail;
        this.joined = joined;
        this.content = content;
        this.mirror = new Mirror(joined.classes, joined.schemas);
        this.history = new History(joined.tickRate);
        this.inputs = new Inputs(this.mirror, joined, (report) => link.sendUnreliable(reportKey, { report }));
    }
    /** What the player is looking at, for the server to judge a call by. */
    get seenTick() {
        return this.interpolating ? Math.round(this.history.shown(performance.now())) : this.history.tick;
    }
    counted(message) {
        count(this.messages, message.type, JSON.stringify(message.fields).length);
        return message;
    }
}
