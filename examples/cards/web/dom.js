export const element = (id) => document.getElementById(id);

// Text goes in only as textContent, so what a player has typed never becomes markup.
export const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
export const write = (id, text) => (element(id).textContent = text);

const refusals = {
  bad_name: "A guild's name is up to 16 letters, digits and spaces.",
  guild_full: "That guild is full.",
  insufficient_funds: "You need more gold. Each win pays some.",
};

export const report = (error) => write("status", refusals[error.reason || error.code] ?? error.message);

// action makes a listener that holds the menu still while it works, and shows what went wrong.
export const action = (work) => async (event) => {
  event?.preventDefault();
  element("menu").disabled = true;
  write("status", "");
  await work().catch(report);
  element("menu").disabled = false;
};
