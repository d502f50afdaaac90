import { addBot } from "/sdk/index.js";

/** Asks Login to send bots to a mode's queue, or to a room. */
export async function addBots(count: number, mode: string, roomId?: string): Promise<void> {
  for (let i = 0; i < count; i++) await addBot(location.origin, mode, { roomId });
}
