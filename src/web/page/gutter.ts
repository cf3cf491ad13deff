// Breakpoints beside the line numbers, and the highlight on the lines where the session stands.

import { type EditorState, type Extension, RangeSet, StateEffect, StateField } from "@codemirror/state";
import {
  Decoration,
  type DecorationSet,
  EditorView,
  GutterMarker,
  keymap,
  lineNumberMarkers,
  lineNumbers,
} from "@codemirror/view";

/** The lines that have just run, those that run next, or the one inside a call at which the session has stopped. */
export interface Highlight {
  role: "ran" | "next" | "stopped";
  line: number;
  lastLine: number;
}

export const setBreakpoints = StateEffect.define<number[]>();
export const setHighlights = StateEffect.define<Highlight[]>();

const breakpoint = new (class extends GutterMarker {
  override elementClass = "breakpoint";
})();

const breakpoints = StateField.define<RangeSet<GutterMarker>>({
  create: () => RangeSet.empty,
  update(markers, { effects, changes, newDoc }) {
    const lines = effects.find((effect) => effect.is(setBreakpoints))?.value ?? null;
    const kept: number[] = lines ?? positions(markers).map((at) => newDoc.lineAt(changes.mapPos(at, 1)).number);
    const starts = [...new Set(kept)].filter((line) => line <= newDoc.lines).map((line) => newDoc.line(line).from);
    return RangeSet.of(
      starts.map((at) => breakpoint.range(at)),
      true,
    );
  },
  provide: (field) => lineNumberMarkers.from(field),
});

const highlights = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(decorations, { effects, docChanged, newDoc }) {
    const wanted: Highlight[] | undefined = effects.find((effect) => effect.is(setHighlights))?.value;
    if (!wanted) return docChanged ? Decoration.none : decorations;
    const ranges = wanted.flatMap(({ role, line, lastLine }) => {
      const length = Math.min(lastLine, newDoc.lines) - line + 1;
      const decoration = Decoration.line({ class: `line-${role}` });
      return Array.from({ length }, (_, index) => decoration.range(newDoc.line(line + index).from));
    });
    return Decoration.set(ranges, true);
  },
  provide: (field) => EditorView.decorations.from(field),
});

function positions(markers: RangeSet<GutterMarker>): number[] {
  const found: number[] = [];
  for (const cursor = markers.iter(); cursor.value; cursor.next()) found.push(cursor.from);
  return found;
}

export function breakpointLines(state: EditorState): number[] {
  return positions(state.field(breakpoints)).map((at) => state.doc.lineAt(at).number);
}

export function gutter(onToggle: () => void): Extension {
  const toggle = (view: EditorView, at: number): boolean => {
    const [lines, line] = [breakpointLines(view.state), view.state.doc.lineAt(at).number];
    view.dispatch({
      effects: setBreakpoints.of(lines.includes(line) ? lines.filter((it) => it !== line) : [...lines, line]),
    });
    onToggle();
    return true;
  };
  return [
    breakpoints,
    highlights,
    lineNumbers({ domEventHandlers: { click: (view, line) => toggle(view, line.from) } }),
    keymap.of([{ key: "F9", run: (view) => toggle(view, view.state.selection.main.head) }]),
  ];
}
