import { ban, kick, mailPlayer, mute, unban } from "./actions.js";
import { find, get, messageOf, path, withQuery } from "./api.js";
import { withPlayerMgr } from "./cluster.js";
import { h } from "./dom.js";
import { moment } from "./format.js";
import { banner, card, dim, facts, mono, table, tag } from "./parts.js";
import { auditTable } from "./tasks.js";
import { actorLink, nodeLink, pager, playerLink, searchBox, timelineLink } from "./view.js";
/** How often a search that has found nothing goes on by itself. */
const maxRounds = 10;
const columns = [
    ["Name", ({ account }) => playerLink(account.account_id, account.name)],
    ["Status", ({ account, lobbies }) => tag(account.ban ? "banned" : Object.keys(lobbies).length > 0 ? "online" : "offline")],
    ["Account", ({ account }) => mono(account.account_id)],
    ["Zones", ({ account }) => account.zones.join(", ")],
    ["Lobby", ({ lobbies }) => Object.values(lobbies).map((id) => [nodeLink(id), " "])],
    ["Signs in as", ({ account }) => account.methods.join(", ")],
    ["Created", ({ account }) => moment(Number(account.created_unix_ms))],
];
export function playersView(place) {
    const [id] = place.args;
    if (id)
        return { title: "Player", load: () => withPlayerMgr(() => accountPage(id)) };
    const { q, cursor } = place.query;
    return {
        title: "Players",
        tools: searchBox(place, "Part of a name, or an id"),
        still: true, // a search reads many rows
        load: () => withPlayerMgr(async () => {
            let found = { players: [], next: cursor ?? "" };
            for (let round = 0; round === 0 || (round < maxRounds && found.next && found.players.length === 0); round++) {
                found = await get("players", { q, cursor: found.next });
            }
            const none = found.next ? "None so far. The next page searches further." : cursor ? "There are no more." : q ? "No account matches." : "Nobody has signed in yet.";
            return [card("", "", table(columns, found.players, (p) => p.account.account_id, none)), pager(place, found.next)];
        }),
    };
}
async function accountPage(id) {
    const [account, audit] = await Promise.all([get(path `accounts/${id}`), auditTable({ account: id, limit: 10 })]);
    const { name, ban: banned } = account;
    const until = Number(banned?.until_unix_ms);
    const action = banned ? h("button", { click: () => unban(id, name) }, "Unban") : h("button", { class: "danger", click: () => ban(id, name) }, "Ban");
    return [
        banned && banner("bad", `Banned ${until ? `until ${moment(until)}` : "for ever"}.`, banned.reason),
        h("div", { class: "columns" }, card("Account", h("span", { class: "row" }, action), h("div", { class: "body" }, facts({
            Name: h("strong", {}, h("bdi", {}, name)), Id: mono(id), "Signs in as": account.methods.join(", "), Created: moment(Number(account.created_unix_ms)),
        }))), await Promise.all(account.zones.map((zone) => characterCard(`${id}@${zone}`, zone, name)))),
        card("What operators have done", audit.next && h("a", { href: withQuery("#/audit", { account: id }) }, "See all"), audit.content),
    ];
}
async function characterCard(player, zone, name) {
    const answer = await find(path `actors/muster.player/${player}`).catch(messageOf); // a ban must not wait for a Lobby
    const report = typeof answer === "string" ? undefined : answer;
    const { profile, session, silent_until_unix_ms: silent = 0 } = (report?.state ?? {});
    const status = typeof answer === "string" ? dim(answer) : tag(report?.busy ? "busy" : session?.id ? "online" : "offline");
    const buttons = Object.entries({ Mail: mailPlayer, Silence: mute, Kick: kick }).map(([label, open]) => h("button", { click: () => open(player, name) }, label));
    return card(`In ${zone}`, [status, h("span", { class: "row" }, buttons)], h("div", { class: "body" }, facts({
        Player: h("span", { class: "roster" }, report ? actorLink("muster.player", player) : mono(player), timelineLink(player)),
        Lobby: report && nodeLink(report.actor.node),
        Session: session?.id && mono(session.id),
        Battle: session?.battle_id && actorLink("muster.battle", session.battle_id),
        Queue: session?.ticket?.mode && h("a", { href: path `#/queues/${session.ticket.mode}/${zone}` }, session.ticket.mode),
        Party: session?.party_id && mono(session.party_id),
        Room: session?.room_id && mono(session.room_id),
        Record: profile && `${profile.won ?? 0} won of ${profile.played ?? 0}`,
        Wallet: Object.entries(profile?.wallet ?? {}).map(([currency, amount]) => `${amount} ${currency}`).join(", "),
        "Silenced until": silent > Date.now() && moment(silent),
    })));
}
