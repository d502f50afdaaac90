// Builds elements and updates them in place. Strings only ever become text nodes and attribute values.

export type Child = Node | string | number | false | null | undefined | Child[];
type Handler = (event: Event) => void;
/** `key` names an element among its siblings. A function handles the event of that name. */
type Attributes = Record<string, string | number | boolean | undefined | Handler>;

const handlers = new WeakMap<Element, Record<string, Handler>>();
for (const type of ["click", "submit"]) {
  document.addEventListener(type, (event) => {
    for (const target of event.composedPath()) if (target instanceof Element) handlers.get(target)?.[type]?.(event);
  });
}

function nodesOf(child: Child): Node[] {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (child instanceof Node) return [child];
  return child === false || child == null || child === "" ? [] : [document.createTextNode(String(child))];
}

function fill<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  const own: Record<string, Handler> = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") own[name] = value;
    else if (value !== undefined && value !== false) element.setAttribute(name === "key" ? "data-key" : name, value === true ? "" : String(value));
  }
  handlers.set(element, own);
  element.append(...nodesOf(children));
  return element;
}

export function h<K extends keyof HTMLElementTagNameMap>(tag: K, attributes: Attributes = {}, ...children: Child[]): HTMLElementTagNameMap[K] {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes, ...children: Child[]): SVGElement {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function byId<E extends HTMLElement = HTMLElement>(id: string): E {
  return document.getElementById(id) as E;
}

function identity(node: Node): string {
  return `${node.nodeName} ${node instanceof Element ? (node.getAttribute("data-key") ?? "") : ""}`;
}

/** Makes parent hold content. The nodes that it can keep, it does, and with them focus, selection and scrolling. */
export function update(parent: Element, content: Child): void {
  const spare = new Map<string, ChildNode[]>();
  for (const node of Array.from(parent.childNodes)) spare.set(identity(node), [...(spare.get(identity(node)) ?? []), node]);
  const wanted = nodesOf(content).map((fresh) => {
    const old = spare.get(identity(fresh))?.shift();
    if (old) patch(old, fresh);
    return old ?? fresh;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  const focused = document.activeElement;
  wanted.forEach((node, i) => parent.childNodes[i] !== node && parent.insertBefore(node, parent.childNodes[i] ?? null));
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function patch(old: Node, fresh: Node): void {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // what is unfolded is the reader's choice
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
    if (name === "value" && old instanceof HTMLInputElement) old.value = value ?? "";
  }
  handlers.set(old, handlers.get(fresh) ?? {});
  update(old, Array.from(fresh.childNodes));
}
