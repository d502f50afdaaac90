// Keeps the visitor's place, fills each element whose data-muster names a field, and moves on.

interface News {
  state: "waiting" | "seated" | "no_cookie";
  position?: number;
}

function show(fields: object): void {
  for (const [name, value] of Object.entries(fields)) {
    for (const element of document.querySelectorAll(`[data-muster="${name}"]`)) element.textContent = String(value);
  }
}

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Returns nothing while the entrance is away. A refusal is left for a reload to explain. */
async function ask(position: number): Promise<News | "refused" | undefined> {
  try {
    // Without a user name that the address may hold, which fetch refuses.
    const answer = await fetch(location.origin + location.pathname + location.search, {
      headers: { "Muster-Position": String(position) },
      cache: "no-store",
      signal: AbortSignal.timeout(30_000),
    });
    if (answer.ok) return (await answer.json()) as News;
    return answer.status < 500 ? "refused" : undefined;
  } catch {
    return undefined;
  }
}

for (let position = 0; ; ) {
  const news = await ask(position);
  if (news === undefined) {
    await pause(500);
  } else if (news === "refused" || news.state === "no_cookie") {
    if (news !== "refused") show({ position: "–", hint: "Allow cookies for this site, or you cannot hold a place." });
    await pause(3000);
    break;
  } else if (news.state === "seated") {
    break;
  } else {
    show(news);
    position = news.position ?? 0;
  }
}
location.reload();
export {};
