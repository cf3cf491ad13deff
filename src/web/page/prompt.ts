// The prompt: Enter runs an input once it is whole, Tab completes, and the arrows walk the history.

import { acceptCompletion, autocompletion, type CompletionSource, startCompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, insertNewlineAndIndent } from "@codemirror/commands";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { Compartment } from "@codemirror/state";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import { recall, store } from "./storage.ts";
import { highlighting, scriptLanguage } from "./syntax.ts";

export interface PromptEvents {
  isWhole(text: string): Promise<boolean>;
  enter(text: string): void;
  complete: CompletionSource;
}

const MAX_HISTORY = 200;
const hint = new Compartment();

export class Prompt {
  private readonly view: EditorView;
  private readonly entered: string[] = JSON.parse(recall("history") ?? "[]");
  /** The place in `entered` that is shown, and what was being typed before the walk began. */
  private walk = { at: this.entered.length, typed: "" };

  constructor(
    parent: HTMLElement,
    private readonly events: PromptEvents,
  ) {
    const keys = keymap.of([
      { key: "Enter", run: () => this.submit() },
      { key: "Shift-Enter", run: insertNewlineAndIndent },
      // An empty prompt lets Tab move on, so that the keyboard is never trapped.
      { key: "Tab", run: (view) => acceptCompletion(view) || (this.text !== "" && startCompletion(view)) },
      { key: "ArrowUp", run: () => this.walkHistory(-1) },
      { key: "ArrowDown", run: () => this.walkHistory(1) },
      ...defaultKeymap,
      ...historyKeymap,
    ]);
    const extensions = [
      scriptLanguage,
      highlighting,
      history(),
      bracketMatching(),
      indentOnInput(),
      indentUnit.of("    "),
      autocompletion({
        override: [events.complete],
        icons: false,
        selectOnOpen: true,
        activateOnTyping: false,
        aboveCursor: true,
      }),
      keys,
      hint.of([]),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-labelledby": "prompt-label", enterkeyhint: "send" }),
    ];
    this.view = new EditorView({ parent, extensions });
  }

  setHint(text: string): void {
    this.view.dispatch({ effects: hint.reconfigure(placeholder(text)) });
  }

  private remember(text: string): void {
    if (this.entered.at(-1) !== text) this.entered.push(text);
    store("history", JSON.stringify(this.entered.slice(-MAX_HISTORY)));
    this.walk = { at: this.entered.length, typed: "" };
  }

  private get text(): string {
    return this.view.state.doc.toString();
  }

  private set text(insert: string) {
    this.view.dispatch({
      changes: { from: 0, to: this.view.state.doc.length, insert },
      selection: { anchor: insert.length },
    });
  }

  /** The text leaves at once, so that typing can go on. If it proves unfinished, it comes back before what followed. */
  private submit(): boolean {
    const text = this.text;
    if (text.trim() === "") return true;
    this.text = "";
    const isGivenUp = /\n\s*\n\s*$/.test(text);
    void this.events.isWhole(text).then((isWhole) => {
      if (isWhole || isGivenUp) {
        this.remember(text.trim());
        this.events.enter(text.trim());
      } else {
        const typedSince = this.text;
        this.text = text;
        insertNewlineAndIndent(this.view);
        this.text += typedSince;
      }
    });
    return true;
  }

  private walkHistory(direction: 1 | -1): boolean {
    const { doc, selection } = this.view.state;
    const isAtEdge = doc.lineAt(selection.main.head).number === (direction < 0 ? 1 : doc.lines);
    const at = this.walk.at + direction;
    if (!isAtEdge || at < 0 || at > this.entered.length) return false;
    this.walk = { at, typed: this.walk.at === this.entered.length ? this.text : this.walk.typed };
    this.text = this.entered[at] ?? this.walk.typed;
    return true;
  }
}
