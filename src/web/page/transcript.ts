// What has been run, with what it showed. In a lesson the narration is here too.

import { button, columnsOf, download, make, modelHtml } from "./dom.ts";
import { label } from "./labels.ts";
import type { Cue, Event } from "./protocol.ts";
import { highlighted } from "./syntax.ts";
import { coloured, printed } from "./terminal.ts";
import type { Audience, Entry } from "./timeline.ts";

/** Outside a lesson an input is in the editor, so only this much of it is repeated. */
const MAX_ECHO = 120;

export class Transcript implements Audience {
  isPresented = false;
  private readonly blocks = new Map<Entry, HTMLElement>();
  /** What follows the session's own entries: a question, the closing words, or an input that was stopped. */
  private readonly tail = make("div", "tail");
  private isScrollDue = false;
  private keptInSight: HTMLElement | undefined;
  private width = 80;

  constructor(private readonly element: HTMLElement) {
    element.append(this.tail);
    element.tabIndex = 0;
    this.measure();
    new ResizeObserver(() => this.measure()).observe(element);
  }

  columns(): number {
    return this.width;
  }

  begin(entry: Entry): void {
    const block = make("div", "entry", ...this.heading(entry));
    this.blocks.set(entry, block);
    this.tail.replaceChildren();
    this.tail.before(block);
    this.scrollToEnd();
  }

  hear(entry: Entry, event: Event): void {
    const block = this.blocks.get(entry);
    if (!block) return;
    const isStream = event.kind === "stdout" || event.kind === "stderr";
    const last = block.lastElementChild;
    if (isStream && last?.className === event.kind) last.append(printed(event.text));
    else block.append(shown(event));
    this.scrollToEnd();
  }

  end(entry: Entry): void {
    const input = this.blocks.get(entry)?.querySelector(".input");
    const hasErrors = entry.events.some((event) => event.kind === "report");
    if (input?.textContent.startsWith("expect ") && !hasErrors) input.classList.add("holds");
    this.scrollToEnd(this.blocks.get(entry)?.querySelector(".report, .drawn") ? entry : undefined);
  }

  abandon(entry: Entry): void {
    const block = this.blocks.get(entry);
    this.blocks.delete(entry);
    if (block) this.tail.append(block);
  }

  remove(entry: Entry): void {
    this.blocks.get(entry)?.remove();
    this.blocks.delete(entry);
    this.tail.replaceChildren();
  }

  /** Shows `nodes` until the session next moves. */
  add(...nodes: Node[]): void {
    this.tail.append(...nodes);
    this.scrollToEnd();
  }

  /** Shows a cue that has not run: an input for the reader to predict, or an exercise. */
  pose(cue: Cue, ...after: Node[]): void {
    const input = cue.text === "" ? null : make("pre", "input", highlighted(cue.text));
    this.add(make("div", "entry posed", modelHtml("narration", cue.narration), input, ...after));
  }

  get isPosing(): boolean {
    return this.tail.querySelector(".posed") !== null;
  }

  clearTail(): void {
    this.tail.replaceChildren();
  }

  /** Scrolls to the end, but not so far that the start of `entry` goes out of sight. */
  scrollToEnd(entry?: Entry): void {
    this.keptInSight = entry && this.blocks.get(entry);
    if (this.isScrollDue) return;
    this.isScrollDue = true;
    requestAnimationFrame(() => {
      this.isScrollDue = false;
      this.element.scrollTop = this.keptInSight ? this.keptInSight.offsetTop - 8 : this.element.scrollHeight;
    });
  }

  private measure(): void {
    this.width = columnsOf(this.element);
  }

  private heading({ action, cue }: Entry): Node[] {
    if (action.do === "enter") return [make("pre", "input typed", highlighted(action.text))];
    if (!cue) return [];
    const narration = this.isPresented && cue.narration ? [modelHtml("narration", cue.narration)] : [];
    if (cue.text === "") return narration;
    const firstLine = cue.text.split("\n", 1).join("").slice(0, MAX_ECHO);
    const text = this.isPresented || firstLine === cue.text ? cue.text : `${firstLine} …`;
    return [...narration, make("pre", "input", highlighted(text))];
  }
}

export function shown(event: Event): HTMLElement {
  switch (event.kind) {
    case "stdout":
    case "stderr":
      return make("pre", event.kind, printed(event.text));
    case "drawn":
    case "report":
      return make("pre", event.kind, ...coloured(event.text));
    case "remark":
      return make(
        "p",
        "remark",
        ...event.text.split("`").map((part, index) => (index % 2 ? make("code", "", part) : part)),
      );
    case "contradiction":
      return make("p", "complaint", event.text);
    case "cut":
      return make("p", "remark", label("cut"));
    case "picture":
      return modelHtml("figure", event.html);
    case "file":
      return button("file", () => download(event.name, event.text), `↓ ${event.name}`);
  }
}
