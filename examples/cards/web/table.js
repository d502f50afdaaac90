import { element, make, report, write } from "./dom.js";
import { Hand, Play, Table } from "./messages.gen.js";
import { backs } from "./shop.js";

const ranks = ["9", "10", "J", "Q", "K", "A"];
const suits = ["♠", "♥", "♣"];

const face = ({ suit, rank }, tag = "span") => make(tag, { className: `card suit${suit}`, textContent: ranks[rank - 1] + suits[suit - 1] });

// showBattle draws a battle until it ends, and returns its result.
export async function showBattle(battle) {
  // The table changes every second. Buttons that were replaced so often would lose clicks and the focus.
  battle.onChange(Hand, ({ owner, state }) => (owner === battle.playerId ? drawMine : drawTheirs)(battle, state));
  battle.on("tick", () => drawTable(battle));
  battle.on("refusal", report);
  try {
    return await battle.result;
  } finally {
    element("table").hidden = true;
  }
}

function drawMine(battle, { cards }) {
  const button = (card) => Object.assign(face(card, "button"), { onclick: () => battle.send(0, Play, { card }) });
  element("mine").replaceChildren(...cards.map(button));
}

function drawTheirs(battle, { count, back }) {
  const cards = Array.from({ length: count }, () => make("span", { className: "card back" }));
  for (const card of cards) card.style.background = battle.content.row(backs, back)?.color ?? "";
  element("theirs").replaceChildren(...cards);
}

function drawTable(battle) {
  const table = battle.entities(Table)[0]?.state;
  const hands = battle.entities(Hand);
  const mine = hands.find(({ owner }) => owner === battle.playerId)?.state;
  const theirs = hands.find(({ owner }) => owner !== battle.playerId)?.state;
  if (!table || !mine || !theirs) return;

  const myTurn = table.turn === battle.playerId;
  const follows = ({ suit }) => suit === table.led?.suit;
  mine.cards.forEach((card, i) => (element("mine").children[i].disabled = !myTurn || (mine.cards.some(follows) && !follows(card))));
  element("led").replaceChildren(...(table.led ? [face(table.led)] : []));
  element("last").replaceChildren(...table.lastTrick.map((card) => face(card)));
  write("status", "Follow suit if you can. The higher card of the led suit takes the trick.");
  write("score", `You ${mine.tricks} : ${theirs.tricks} They`);
  write("timer", `${myTurn ? "Your" : "Their"} turn: ${table.secondsLeft} s`);
  element("table").hidden = false;
}
