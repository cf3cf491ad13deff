// The tabs, and the panels under them. The model draws the pictures; this adds zooming and choosing.

import { button, byId, make, modelHtml } from "./dom.ts";
import type { Label } from "./labels.ts";
import { PANELS, type Picture } from "./protocol.ts";
import { Zoom } from "./zoom.ts";

const TABS = ["all", "exercise", "output", "frame", "threads", ...PANELS] as const;
/** These come and go, and the page draws them itself. */
const OCCASIONAL = ["exercise", "frame", "threads"] as const;
/** Of several panels that change at once, the one that changes least often has most to tell. */
const RAREST_FIRST: Tab[] = ["assoc", "owners", "cache", "isa"];
export type Tab = (typeof TABS)[number];

export class Panels {
  private readonly tabs = new Map<Tab, HTMLButtonElement>();
  private readonly zooms = new Map<Tab, Zoom>();
  private wanted: Tab = "all";
  /** Where there is no room for all the panels, this one is shown. */
  private liveliest: Tab = "isa";

  constructor(private readonly onChoose: () => void) {
    for (const name of TABS) {
      const tab = button(`tab tab-${name}`, () => this.choose(name), labelled("span", name));
      this.tabs.set(name, tab);
      byId("tabs").append(tab);
      if (name !== "all" && name !== "output") byId("panels").append(this.panel(name));
    }
    for (const name of OCCASIONAL) this.fill(name, null);
    new ResizeObserver(() => this.arrange()).observe(byId("tabs"));
  }

  /** `null` unless one panel was chosen. */
  get chosen(): string | null {
    return this.wanted === "all" ? null : this.wanted;
  }

  get fitsAll(): boolean {
    return this.isOffered("all");
  }

  select(name: string | null): void {
    this.wanted = TABS.find((tab) => tab === name) ?? "all";
    this.arrange();
  }

  /** Marks the tab. If `isUrgent`, the panel also comes forward where only one fits and the reader has chosen none. */
  suggest(name: Tab, isUrgent = true): void {
    if (!this.isOffered(name)) return;
    if (isUrgent) this.liveliest = name;
    this.tabs.get(name)?.classList.add("has-changed");
    this.arrange();
  }

  /** Shows the output, where it shares its place with the panels. */
  showOutput(): void {
    if (this.isOffered("output")) this.select("output");
  }

  draw(pictures: Picture[]): void {
    this.tabs.get("output")?.classList.remove("has-changed");
    for (const { name, html, hasChanged } of pictures) {
      this.zooms.get(name)?.replace(modelHtml("figure", html));
      for (const element of [this.tabs.get(name), byId(`panel-${name}`)])
        element?.classList.toggle("has-changed", hasChanged);
    }
    const changed = RAREST_FIRST.filter((name) => pictures.some((it) => it.name === name && it.hasChanged));
    if (changed[0] === "assoc" || !changed.includes(this.liveliest)) this.liveliest = changed[0] ?? this.liveliest;
    this.arrange();
  }

  /** With no content, the panel and its tab go away. */
  fill(name: (typeof OCCASIONAL)[number], content: Node | null): void {
    const body = byId(`body-${name}`);
    body.replaceChildren(content ?? "");
    body.scrollTop = name === "threads" ? body.scrollHeight : 0;
    for (const element of [this.tabs.get(name), byId(`panel-${name}`)]) element?.toggleAttribute("hidden", !content);
    this.arrange();
  }

  private choose(name: Tab): void {
    this.select(name);
    this.onChoose();
  }

  /** The stylesheet decides which tabs suit the page's size. */
  private isOffered(name: Tab): boolean {
    return this.tabs.get(name)?.offsetParent != null;
  }

  private arrange(): void {
    const shown = [this.wanted, "all" as const, this.liveliest].find((name) => this.isOffered(name)) ?? "isa";
    document.body.dataset.panel = shown;
    for (const [name, tab] of this.tabs) tab.ariaPressed = String(name === shown);
    for (const panel of byId("panels").children) panel.classList.toggle("is-chosen", panel.id === `panel-${shown}`);
  }

  private panel(name: Exclude<Tab, "all" | "output">): HTMLElement {
    const body = Object.assign(make("div", "body"), { id: `body-${name}` });
    const panel = Object.assign(make("section", "panel", labelled("h2", name), body), { id: `panel-${name}` });
    if (PANELS.some((picture) => picture === name)) {
      const zoom = new Zoom(body);
      this.zooms.set(name, zoom);
      const tools = [
        tool("−", "zoomOut", () => zoom.by(0.8)),
        tool("⤢", "fit", () => zoom.fit()),
        tool("+", "zoomIn", () => zoom.by(1.25)),
      ];
      panel.append(make("span", "zoom", ...tools));
    }
    return panel;
  }
}

function labelled(tag: "span" | "h2", name: Label): HTMLElement {
  const element = make(tag);
  element.dataset.label = name;
  return element;
}

function tool(sign: string, hint: Label, onClick: () => void): HTMLElement {
  const element = button("", onClick, sign);
  element.dataset.hint = hint;
  return element;
}
