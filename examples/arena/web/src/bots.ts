/** Asks Login to send bots to a mode's queue, or to a room. */
export async function addBots(count: number, mode: string, roomId?: string): Promise<void> {
  for (let i = 0; i < count; i++) {
    const response = await fetch("/bots", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ mode, room_id: roomId }),
    });
    if (!response.ok) {
      const refusal = (await response.json().catch(() => ({}))) as { message?: string };
      throw new Error(refusal.message ?? `the server would not add a bot (HTTP ${response.status})`);
    }
  }
}
