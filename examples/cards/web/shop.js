import { action, element, make, write } from "./dom.js";
import { ChooseBack, GetPlayer, Player } from "./messages.gen.js";

// The table data/backs.csv.
export const backs = { table: "backs" };

export async function showShop(session) {
  const [player, { wallet }] = await Promise.all([session.call(GetPlayer, {}, Player), session.profile()]);
  write("gold", wallet.gold ?? 0);
  element("shop").replaceChildren(...session.content.rows(backs).map((back) => offer(session, player, back)));
}

function offer(session, player, { id, name, price, color }) {
  const state = player.back === id ? "in use" : player.backs.includes(id) ? "owned" : `${price} gold`;
  const button = make("button", { textContent: `${name}: ${state}` });
  button.style.background = color;
  button.onclick = action(async () => {
    await session.call(ChooseBack, { id });
    await showShop(session);
  });
  return button;
}
