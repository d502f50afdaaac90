import { call, get, messageOf, path } from "./api.js";
import { ask } from "./dialog.js";
import { h, type Child } from "./dom.js";
import { count, plural, span } from "./format.js";
import { banner, card, dim, empty, fullness, gauge, mono, silence, stat, table, tag, toneOf, type Column, type Silent } from "./parts.js";
import { actorURL, pager, type Place, type View } from "./view.js";

const workersOnPage = 20;
const hostsOnPage = 50;
const states = ["starting", "idle", "connecting", "active", "draining", "unhealthy"];

interface Instance {
  app: string;
  slot: number;
  state: string;
  gpu: string;
  battle_id: string;
  viewers: number;
  seats: number;
  dedicated: boolean;
  addr: string;
}

interface Worker {
  node: string;
  gpus: { name: string; encoders: number; encoder_limit: number; memory_mb: number; memory_limit_mb: number }[];
  instances: Instance[];
}

interface Instances {
  counts: { state: string; count: number }[];
  workers: Worker[];
  next: string;
  silent: Silent[];
}

interface Host {
  name: string;
  kind: string;
  state: string;
  viewers: number;
  seats: number;
  free: number;
  drained: boolean;
  silent_ms: number;
}

interface App {
  name: string;
  waiting: number;
  viewers: number;
  free: number;
  hosts: Host[];
}

export function streamsView(place: Place): View {
  return {
    title: "Streams",
    async load() {
      const [instances, apps] = await Promise.all([
        get<Instances>("instances", { cursor: place.query.cursor, limit: workersOnPage }),
        get<{ apps: App[] }>("hosts").then((answer) => answer.apps, messageOf), // the workers can be seen without
      ]);
      if (instances.counts.length === 0 && instances.silent.length === 0 && apps.length === 0) {
        return card("", "", empty("This cluster has no stream apps. They are set under ", h("code", {}, "stream.apps"), ". Dedicated servers show here too."));
      }
      const inState = (state: string): number => instances.counts.reduce((sum, c) => sum + (c.state === state ? c.count : 0), 0);
      return [
        silence(instances.silent),
        instances.counts.length > 0 && h("div", { class: "stats" }, states.map((state) =>
          stat(state.charAt(0).toUpperCase() + state.slice(1), count(inState(state)), "", inState(state) > 0 ? toneOf(state) : "plain"))),
        instances.workers.length > 0 && h("div", { key: "workers", class: "workers" }, instances.workers.map(workerCard)),
        pager(place, instances.next),
        typeof apps === "string" ? banner("warn", "The apps' hosts cannot be listed.", apps) : apps.map((app) => appCard(place, app)),
      ];
    },
  };
}

function slots(instances: Instance[]): Child {
  return instances.length > 0 && h("div", { class: "slots" }, instances.map((i) =>
    h(i.battle_id ? "a" : "div", { key: `${i.app} ${i.slot}`, class: `slot ${toneOf(i.state)}`, href: i.battle_id ? actorURL("muster.battle", i.battle_id) : undefined },
      i.state, h("small", {}, `${i.app} #${i.slot}`), h("small", {}, `${i.viewers} of ${plural(i.seats, i.dedicated ? "player" : "seat")}`),
      i.addr && h("small", {}, i.addr))));
}

function workerCard(w: Worker): Child {
  const live = w.instances.filter((i) => i.state !== "cold");
  const elsewhere = live.filter((i) => i.gpu === "" && !i.dedicated);
  const servers = live.filter((i) => i.dedicated);
  const use = (value: number, limit: number, unit: string): Child =>
    limit > 0 && gauge(value, limit, fullness(value, limit), count(value), dim(` / ${count(limit)} ${unit}`));
  return card(w.node, dim(`${live.length} of ${plural(w.instances.length, "slot")} in use`), h("div", { class: "body" },
    w.gpus.map((g) => h("div", { key: g.name },
      h("div", { class: "gpu" }, h("h3", {}, `GPU ${g.name}`), use(g.encoders, g.encoder_limit, "encoders"), use(g.memory_mb, g.memory_limit_mb, "MB"), g.encoders === 0 && dim("unused")),
      slots(live.filter((i) => i.gpu === g.name)))),
    elsewhere.length > 0 && h("div", {}, h("div", { class: "gpu" }, h("h3", {}, "No GPU assigned")), slots(elsewhere)),
    servers.length > 0 && h("div", {}, h("div", { class: "gpu" }, h("h3", {}, "Dedicated servers")), slots(servers))));
}

function appCard(place: Place, app: App): Child {
  const key = `hosts-${app.name}`;
  const from = Number(place.query[key]) || 0;
  const columns: Column<Host>[] = [
    ["Host", (host) => mono(host.name)],
    ["Kind", (host) => host.kind],
    ["State", (host) => [tag(host.state), host.drained && tag("drained")]],
    ["Viewers", (host) => gauge(host.viewers, host.seats, "accent", host.viewers, dim(` / ${host.seats}`))],
    ["Free", (host) => host.free, "right"],
    ["Last heard", (host) => (host.silent_ms < 2000 ? "now" : `${span(host.silent_ms)} ago`), "right"],
    ["", (host) => h("button", { click: () => offer(app, host) }, host.drained ? "Resume" : "Stop offering"), "right"],
  ];
  const turn = (label: string, to: number): Child => h("a", { key: label, href: place.with({ [key]: to }) }, label);
  return card(`App ${app.name}`,
    [dim(`${plural(app.viewers, "viewer")}, ${count(app.free)} free, ${count(app.waiting)} waiting`),
      h("span", { class: "row" }, from > 0 && turn("First hosts", 0), from + hostsOnPage < app.hosts.length && turn("More hosts", from + hostsOnPage))],
    table(columns, app.hosts.slice(from, from + hostsOnPage), (host) => host.name, "No worker or server offers this app."));
}

function offer(app: App, host: Host): void {
  const verb = host.drained ? "Resume" : "Stop offering";
  ask({
    title: `${verb} ${host.name}`, verb,
    content: h("p", {}, host.drained ? `It gets new viewers of ${app.name} again.` : `It keeps its viewers of ${app.name}, and gets no new ones until you resume it.`),
    async act() {
      await call(host.drained ? "DELETE" : "PUT", path`hosts/${app.name}/${host.name}/drain`);
      return `${host.name} is ${host.drained ? "offered again" : "no longer offered"}.`;
    },
  });
}
