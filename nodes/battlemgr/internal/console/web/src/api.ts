// Calls the admin API. The token is kept for this tab only, and travels only in a header.

const patienceMs = 15_000;

/** status is 0 if there was no answer. */
export class Refusal extends Error {
  constructor(readonly status: number, message: string) {
    super(message);
  }
}

export const session = {
  get token(): string {
    return sessionStorage.getItem("muster-token") ?? "";
  },
  get operator(): string {
    return sessionStorage.getItem("muster-operator") ?? "";
  },
  begin(token: string, operator: string): void {
    sessionStorage.setItem("muster-token", token);
    sessionStorage.setItem("muster-operator", operator);
  },
  end(): void {
    sessionStorage.removeItem("muster-token");
  },
  /** Runs when the token is refused. */
  onRefused: (): void => {},
};

/** A template tag that escapes each value as one segment. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

export type Query = Record<string, string | number | undefined>;

/** Leaves out what is empty. */
export function withQuery(url: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${url}?${new URLSearchParams(given).toString()}` : url;
}

/** A header holds bytes, which the server reads as UTF-8. */
function asBytes(text: string): string {
  return String.fromCharCode(...new TextEncoder().encode(text));
}

export async function call<T>(method: string, route: string, body?: unknown): Promise<T> {
  const { token } = session;
  const headers = { Authorization: `Bearer ${asBytes(token)}`, "Muster-Operator": asBytes(session.operator), "Content-Type": "application/json" };
  let response: Response, text: string;
  try {
    response = await fetch(`v1/${route}`, { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(patienceMs) });
    text = await response.text();
  } catch {
    throw new Refusal(0, "This BattleMgr does not answer. The console of any other shows the same cluster.");
  }
  const answer: unknown = response.headers.get("Content-Type")?.startsWith("application/json") ? JSON.parse(text) : undefined;
  if (response.status === 401 && token === session.token) session.onRefused();
  // 422 brings a task that has failed.
  if (response.ok || response.status === 422) return answer as T;
  throw new Refusal(response.status, (answer as { message?: string } | undefined)?.message ?? `The answer was ${response.status} ${response.statusText}.`);
}

export function get<T>(route: string, query: Query = {}): Promise<T> {
  return call("GET", withQuery(route, query));
}

/** Gives undefined for what is not there. */
export async function find<T>(route: string, query: Query = {}): Promise<T | undefined> {
  try {
    return await get<T>(route, query);
  } catch (error) {
    if (error instanceof Refusal && error.status === 404) return undefined;
    throw error;
  }
}

export function messageOf(error: unknown): string {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1);
}
