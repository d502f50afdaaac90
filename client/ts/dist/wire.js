import { messageType } from "./message.js";
/** Declares one of our messages. deepen returns the fields that need more than a zero value. */
function own(name, zero, deepen) {
    const flat = messageType(`muster.v1.${name}`, zero);
    return {
        name: flat.name,
        fill(fields) {
            const m = flat.fill(fields);
            return { ...m, ...deepen?.(m) };
        },
    };
}
function each(type, list) {
    return list.map((m) => type.fill(m));
}
export const Hop = own("Hop", { nodeId: "", publicAddr: "", websocketUrl: "", pass: "" });
const rated = ({ rating }) => (rating ? { rating: Object.assign({ mean: 0, deviation: 0 }, rating) } : {});
const Participant = own("Participant", { playerId: "", name: "", team: 0, role: "" }, rated);
const Standing = own("Standing", { ...Participant.fill(), score: 0, rank: 0 }, rated);
export const SignedIn = own("SignedIn", { playerId: "", sessionId: "", lobby: Hop.fill() }, (m) => ({
    lobby: Hop.fill(m.lobby),
}));
export const Result = own("Result", { battleId: "", mode: "", standings: [], winners: [], ending: "unspecified", endedUnixMs: 0, reason: "" }, (m) => ({
    standings: each(Standing, m.standings),
    ending: String(m.ending).replace(/^ENDING_/, "").toLowerCase(),
    endedUnixMs: Number(m.endedUnixMs),
}));
export const Assigned = own("Assigned", { battleId: "", playerId: "", mode: "", battle: Hop.fill(), streamUrl: "", dedicated: false }, (m) => ({ battle: Hop.fill(m.battle) }));
export const Joined = own("Joined", { battleId: "", mode: "", playerId: "", tickRate: 0, roster: [], classes: [], schemas: [], input: 0, spectator: false, restores: 0 }, (m) => ({ roster: each(Participant, m.roster) }));
export const Arrived = own("Arrived", { participant: Participant.fill() }, (m) => ({
    participant: Participant.fill(m.participant),
}));
