import { addBot, guest, login, newDeviceId } from "/sdk/index.js";
import { Coin, Grab, Scored } from "./messages.gen.js";

const element = (id) => document.getElementById(id);
const say = (text) => (element("status").textContent = text);

async function play(session, againstBot) {
  say("Waiting for an opponent…");
  if (againstBot) await addBot(location.origin, "duel");
  const battle = await session.play("duel");
  const scores = { you: 0, they: 0 };
  say("Click the coins first!");
  battle.onChange(Coin, () => element("field").replaceChildren(...battle.entities(Coin).map((coin) => draw(battle, coin))));
  battle.onEvent(Scored, ({ player, score }) => {
    scores[player === battle.playerId ? "you" : "they"] = score;
    say(`${scores.you} : ${scores.they}`);
  });
  const { winners } = await battle.result;
  const verdict = winners.includes(battle.playerId) ? "You win" : winners.length > 0 ? "You lose" : "A draw";
  say(`${verdict}, ${scores.you} : ${scores.they}.`);
}

function draw(battle, coin) {
  const button = Object.assign(document.createElement("button"), { className: "coin", ariaLabel: "Coin" });
  Object.assign(button.style, { left: `${100 * coin.state.x}%`, top: `${100 * coin.state.y}%` });
  button.onclick = () => battle.send(0, Grab, { coin: coin.id });
  return button;
}

try {
  // Each tab is a player of its own. With localStorage, the browser would be one.
  const session = await login(location.origin, guest((sessionStorage.device ??= newDeviceId()), "Player"));
  element("menu").onclick = async ({ target }) => {
    if (target.tagName !== "BUTTON") return;
    element("menu").disabled = true;
    await play(session, target.id === "bot").catch((error) => say(error.message));
    element("field").replaceChildren();
    element("menu").disabled = false;
  };
  element("menu").disabled = false;
  say("Five coins fall, one at a time. Take more than your opponent.");
} catch (error) {
  say(error.message);
}
