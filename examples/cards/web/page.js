import { addBot, guest, login, newDeviceId } from "/sdk/index.js";
import { action, element, report, write } from "./dom.js";
import { showGuild } from "./guild.js";
import { showShop } from "./shop.js";
import { showBattle } from "./table.js";

const mode = "tricks";

const showMenu = (session) => Promise.all([showGuild(session), showShop(session)]);

async function playOut(session, battle) {
  const { winners } = await showBattle(battle);
  write("status", winners.includes(session.playerId) ? "You win." : winners.length > 0 ? "You lose." : "Nobody wins.");
  await session.result(battle.id); // the gold and the guild's win are booked
  await showMenu(session);
}

async function queue(session, againstBot) {
  write("status", "Waiting for an opponent…");
  if (againstBot) await addBot(location.origin, mode);
  await playOut(session, await session.play(mode));
}

try {
  // Each tab is a player of its own. With localStorage, the browser would be one.
  const session = await login(location.origin, guest((sessionStorage.device ??= newDeviceId()), ""));
  element("bot").onclick = action(() => queue(session, true));
  element("person").onclick = action(() => queue(session, false));
  await action(async () => {
    await showMenu(session);
    // A reload in mid-game leads back to the table.
    if (session.battleId) await playOut(session, await session.join(await session.findBattle()));
  })();
} catch (error) {
  report(error);
}
