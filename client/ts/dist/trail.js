import { MusterError } from "./error.js";
import { Assigned, Result } from "./wire.js";
/** How long a client looks for a battle that it has lost, and then for its result in the profile. */
const searchMs = 300_000;
const resultMs = 5000;
export const pauseMs = 500;
const astrayCodes = ["connection_lost", "timed_out", "resume_failed", "unavailable", "shutting_down", "pass_expired"];
const busyCodes = [...astrayCodes, "outcome_unknown", "internal", "rate_limited", "mailbox_full"];
/** Whether a battle may still run although its door or its link failed so. */
export function astray(error) {
    return error instanceof MusterError && astrayCodes.includes(error.code);
}
/** Whether a request to the Lobby that failed so is worth repeating. */
export function busy(error) {
    return error instanceof MusterError && busyCodes.includes(error.code);
}
/** Finds one battle again, through the Lobby. */
export class Trail {
    lobby;
    battleId;
    spectator;
    /** Ends any search. */
    abandoned = false;
    constructor(lobby, battleId, spectator) {
        this.lobby = lobby;
        this.battleId = battleId;
        this.spectator = spectator;
    }
    /** Asks once. Resolves with a way into the battle, or without one and says whether there surely is none. */
    async locate() {
        const { battleId } = this;
        try {
            const place = Assigned.fill(await (this.spectator ? this.#ask("WatchBattle", { battleId }) : this.#ask("FindBattle")));
            return place.battleId === battleId ? { hop: place.battle, sure: true } : { sure: true };
        }
        catch (error) {
            return { sure: Boolean(this.lobby.error) || !busy(error) };
        }
    }
    /** Asks until the Lobby is sure. */
    search() {
        return this.#poll(searchMs, async () => {
            const { hop, sure } = await this.locate();
            return [hop, sure];
        });
    }
    /** Looks in the player's profile for the result of a battle that has ended without it. */
    async result() {
        if (this.spectator)
            return undefined;
        return this.#poll(resultMs, async () => {
            const profile = (await this.#ask("GetProfile").catch(() => undefined));
            const found = profile?.results?.find((result) => result.battleId === this.battleId);
            return [found && Result.fill(found), Boolean(found ?? this.lobby.error)];
        });
    }
    #ask(name, fields = {}) {
        return this.lobby.request({ type: `muster.v1.${name}`, fields });
    }
    async #poll(ms, look) {
        for (const end = performance.now() + ms; !this.abandoned && performance.now() < end;) {
            const [found, done] = await look();
            if (done)
                return found;
            await new Promise((resolve) => setTimeout(resolve, pauseMs * (0.5 + Math.random())));
        }
        return undefined;
    }
}
