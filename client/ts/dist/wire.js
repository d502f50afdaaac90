/** The messages of proto/muster/v1, and how their omitted zero values are filled in. */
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
const Hop = own("Hop", { nodeId: "", publicAddr: "", websocketUrl: "", pass: "" });
const Zone = own("Zone", { name: "", open: false, players: 0, capacity: 0 });
const Mode = own("Mode", { name: "", teams: [], streamed: false });
const Member = own("Member", { playerId: "", name: "" });
const Participant = own("Participant", { ...Member.fill(), team: 0 });
const Standing = own("Standing", { ...Participant.fill(), score: 0, rank: 0 });
export const Zones = own("Zones", { zones: [] }, (m) => ({ zones: each(Zone, m.zones) }));
export const Modes = own("Modes", { modes: [] }, (m) => ({ modes: each(Mode, m.modes) }));
export const SignedIn = own("SignedIn", { playerId: "", sessionId: "", lobby: Hop.fill() }, (m) => ({
    lobby: Hop.fill(m.lobby),
}));
export const Result = own("Result", { battleId: "", mode: "", standings: [], winners: [], ending: "unspecified", endedUnixMs: 0 }, (m) => ({
    standings: each(Standing, m.standings),
    ending: String(m.ending).replace(/^ENDING_/, "").toLowerCase(),
    endedUnixMs: Number(m.endedUnixMs),
}));
export const Profile = own("Profile", { playerId: "", name: "", played: 0, won: 0, results: [] }, (m) => ({
    results: each(Result, m.results),
}));
export const Room = own("Room", { roomId: "", mode: "", hostId: "", members: [], capacity: 0, revision: 0 }, (m) => ({ members: each(Member, m.members) }));
export const Assigned = own("Assigned", { battleId: "", playerId: "", mode: "", battle: Hop.fill(), streamUrl: "" }, (m) => ({ battle: Hop.fill(m.battle) }));
export const QueueFailed = own("QueueFailed", { ticketId: "", error: {} });
export const Joined = own("Joined", { battleId: "", mode: "", playerId: "", tickRate: 0, roster: [], classes: [], schemas: [], input: 0, spectator: false }, (m) => ({ roster: each(Participant, m.roster) }));
export const Arrived = own("Arrived", { participant: Participant.fill() }, (m) => ({
    participant: Participant.fill(m.participant),
}));
