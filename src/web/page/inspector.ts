// A closer look at the object, class or address that was clicked. It shows the prompt's own views, and leaves no trace.

import { button, byId, columnsOf, make } from "./dom.ts";
import type { Look } from "./protocol.ts";
import { coloured } from "./terminal.ts";

interface Subject {
  object: { kind: string; class_name: string | null; variable: string | null };
}

const CLASS_VIEWS = ["methods", "ivars", "props", "dump"];
const VIEWS_BY_KIND: Record<string, string[]> = {
  instance: ["bytes", "owners", "weak", "methods"],
  tagged: ["bytes", "methods"],
  class: CLASS_VIEWS,
  metaclass: ["methods", "dump"],
};
const MEMORY_VIEW = "x/8gx";

export class Inspector {
  /** What the isa and cache panels are held to. With `null` they follow the code. */
  focus: string | null = null;
  private address: string | null = null;
  private view = "";
  private opener: Element | null = null;
  private readonly element = byId("inspector");

  constructor(
    private readonly look: (command: string, columns: number) => Promise<Look<unknown>>,
    private readonly redraw: () => void,
  ) {
    const inspect = (event: MouseEvent | KeyboardEvent): void => {
      const target = event.target instanceof Element ? event.target.closest<HTMLElement>("[data-address]") : null;
      if (!target || (event instanceof KeyboardEvent && event.key !== "Enter" && event.key !== " ")) return;
      event.preventDefault();
      this.open(target);
    };
    document.addEventListener("click", inspect);
    document.addEventListener("keydown", inspect);
    byId("inspector-close").onclick = () => this.close();
  }

  get isOpen(): boolean {
    return this.address !== null;
  }

  close(): void {
    if (!this.isOpen) return;
    if (this.element.contains(document.activeElement) && this.opener instanceof HTMLElement) this.opener.focus();
    this.forget();
    this.redraw();
  }

  forget(): void {
    [this.address, this.focus, this.element.hidden] = [null, null, true];
  }

  async refresh(): Promise<void> {
    const address = this.address;
    if (address === null) return;
    const body = byId("inspector-body");
    const object = ((await this.look(`isa ${address}`, 80)).view as Subject | null)?.object;
    const objectViews = VIEWS_BY_KIND[object?.kind ?? ""];
    const views = [...(objectViews ?? []), MEMORY_VIEW];
    if (!views.includes(this.view)) this.view = views[0] ?? MEMORY_VIEW;
    const { text } = await this.look(`${this.view} ${address}`, columnsOf(body));
    if (address !== this.address) return;
    this.focus = objectViews ? address : null;
    const name = [object?.variable, object?.class_name, object?.kind === "instance" ? null : object?.kind];
    byId("inspector-title").replaceChildren(
      object?.class_name ? name.filter(Boolean).join(" · ") : "",
      make("span", "faint", ` ${address}`),
    );
    const hadFocus = byId("inspector-views").contains(document.activeElement);
    byId("inspector-views").replaceChildren(...views.map((view) => this.tab(view)));
    if (hadFocus) byId("inspector-views").querySelector<HTMLElement>("[aria-pressed=true]")?.focus();
    body.replaceChildren(make("pre", "drawn", ...coloured(text)));
  }

  private open(target: HTMLElement): void {
    this.address = target.dataset.address ?? null;
    this.view = target.dataset.inspect?.split(" ")[0] ?? "";
    this.opener = target.closest(".panel")?.querySelector(".canvas, .body") ?? null;
    this.element.hidden = false;
    this.element.focus({ preventScroll: true });
    this.redraw();
  }

  private tab(view: string): HTMLElement {
    const choose = (): void => {
      this.view = view;
      this.redraw();
    };
    return Object.assign(button("tab", choose, view), { ariaPressed: String(view === this.view) });
  }
}
