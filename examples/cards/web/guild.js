import { action, element, make, write } from "./dom.js";
import { GetGuild, Guild, JoinGuild, LeaveGuild } from "./messages.gen.js";

export async function showGuild(session) {
  const { name, members, wins } = await session.call(GetGuild, {}, Guild);
  element("join").hidden = name !== "";
  element("guild").hidden = name === "";
  write("guild-name", name);
  write("wins", wins);
  element("members").replaceChildren(...Object.values(members).map((member) => make("li", { textContent: member })));

  element("join").onsubmit = action(async () => {
    await session.call(JoinGuild, { name: element("name").value });
    await showGuild(session);
  });
  element("leave").onclick = action(async () => {
    await session.call(LeaveGuild);
    await showGuild(session);
  });
}
