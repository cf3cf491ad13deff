// The editor: the text, its breakpoints, and the errors marked in it.

import { autocompletion, type CompletionSource, completeAnyWord } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { type Diagnostic, setDiagnostics } from "@codemirror/lint";
import { Compartment, EditorState, type Text } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, type ViewUpdate } from "@codemirror/view";
import { breakpointLines, gutter, type Highlight, setBreakpoints, setHighlights } from "./gutter.ts";
import type { Kind, Mark } from "./protocol.ts";
import { highlighting, postLanguage, scriptLanguage } from "./syntax.ts";

export interface EditorEvents {
  /** `isPasteOfAll` is true if a paste has replaced the whole text. */
  edited(isPasteOfAll: boolean): void;
  breakpointsChanged(): void;
  complete: CompletionSource;
}

const language = new Compartment();

export class Editor {
  private readonly view: EditorView;

  constructor(
    parent: HTMLElement,
    private readonly events: EditorEvents,
  ) {
    this.view = new EditorView({ parent });
    this.load("", "script");
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  get breakpoints(): number[] {
    return breakpointLines(this.view.state);
  }

  set breakpoints(lines: number[]) {
    this.view.dispatch({ effects: setBreakpoints.of(lines) });
  }

  /** Starts afresh, with nothing to undo. */
  load(doc: string, kind: Kind): void {
    const extensions = [
      language.of(languageOf(kind)),
      highlighting,
      gutter(this.events.breakpointsChanged),
      history(),
      highlightSpecialChars(),
      bracketMatching(),
      indentOnInput(),
      indentUnit.of("    "),
      autocompletion({ override: [this.events.complete, completeAnyWord], icons: false, activateOnTyping: false }),
      keymap.of([...defaultKeymap, ...historyKeymap]),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-labelledby": "editor-label" }),
      EditorView.updateListener.of((update) => update.docChanged && this.events.edited(isPasteOfAll(update))),
    ];
    this.view.setState(EditorState.create({ doc, extensions }));
  }

  setKind(kind: Kind): void {
    this.view.dispatch({ effects: language.reconfigure(languageOf(kind)) });
  }

  /** Scrolls to the last of `highlights`. */
  show(highlights: Highlight[], marks: Mark[]): void {
    const { state } = this.view;
    const isInside = ({ line }: { line: number }): boolean => line >= 1 && line <= state.doc.lines;
    const diagnostics = marks.filter(isInside).map((mark) => diagnostic(state.doc, mark));
    this.view.dispatch(setDiagnostics(state, diagnostics), { effects: setHighlights.of(highlights.filter(isInside)) });
    const last = highlights.findLast(isInside);
    if (last) this.reveal(last.line);
  }

  reveal(line: number): void {
    const { doc } = this.view.state;
    const [block, scroller] = [this.view.lineBlockAt(doc.line(Math.min(line, doc.lines)).from), this.view.scrollDOM];
    // Only the editor scrolls. Scrolling into view would also move a post that embeds the page.
    const isSeen =
      block.top >= scroller.scrollTop &&
      block.bottom + 2 * this.view.defaultLineHeight <= scroller.scrollTop + scroller.clientHeight;
    if (!isSeen) scroller.scrollTop = block.top - scroller.clientHeight / 2;
  }

  prepend(insert: string): void {
    this.view.dispatch({ changes: { from: 0, insert } });
  }
}

function languageOf(kind: Kind): typeof scriptLanguage | typeof postLanguage {
  return kind === "post" ? postLanguage : scriptLanguage;
}

function isPasteOfAll({ transactions, startState }: ViewUpdate): boolean {
  const { from, to } = startState.selection.main;
  return transactions.some((it) => it.isUserEvent("input.paste")) && to - from === startState.doc.length;
}

function diagnostic(doc: Text, { line, column, spanned, severity, message }: Mark): Diagnostic {
  const { from: start, text } = doc.line(line);
  const from = start + [...text].slice(0, column - 1).join("").length;
  return { from, to: Math.min(from + spanned.length, doc.length), severity, message };
}
