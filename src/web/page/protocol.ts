// What the page and the model say to each other. `model/protocol.rs` is the other side.

export const KINDS = ["script", "program", "post"] as const;
export type Kind = (typeof KINDS)[number];

export const STRIDES = ["over", "into", "out", "runtime", "continue"] as const;
export type Stride = (typeof STRIDES)[number];

export const PANELS = ["isa", "cache", "assoc", "owners"] as const;
export type PanelName = (typeof PANELS)[number];

export type Locale = "en" | "zh";

export interface TextFile {
  name: string;
  text: string;
}

/** Starts a session, and runs nothing yet. */
export interface Opening {
  do: "open";
  /** Its name says how it is read. */
  source: TextFile;
  /** Files that the source may import or read. */
  files: TextFile[];
  /** `null` leaves the choice to the flags line. */
  profile: string | null;
  schedule: string | null;
  /** The source is an attempt at this exercise of a script, counted from 1. */
  task: { script: string; number: number } | null;
  /** A step goes as far as the author has directed. */
  isPresented: boolean;
}

/** What a user does to a session. The same moves always give the same session. */
export type Move =
  { do: "step"; stride: Stride } | { do: "enter"; text: string } | { do: "break"; lines: number[] } | { do: "check" };

/** The input that a step will run. */
export interface Cue {
  text: string;
  line: number;
  lastLine: number;
  /** HTML. */
  narration: string;
  asks: boolean;
  /** It goes on with an input that is being run line by line. */
  isMove: boolean;
  /** It is the script's exercise of this number, and running it runs the solution unseen. */
  exercise: number | null;
}

export interface Place {
  file: string;
  line: number;
  code: string;
}

export interface Stop {
  reason: string;
  text: string | null;
  thread: number;
  frame: number;
  function: string;
  place: Place | null;
}

/** Where a move has left the session. */
export interface Moment {
  next: Cue | null;
  stop: Stop | null;
  /** The stop is the user's, so a step moves the stopped input. At a script's own stop, its next line is read there. */
  isHeld: boolean;
  /** The move failed, and no `//!` announced that. */
  failed: boolean;
  /** HTML of what is said after the last input. */
  closing: string;
  profile: string;
  /** The panel that the author wants seen. */
  panel: PanelName | null;
}

/** An error or a note, at its place. `column` counts code points from 1. */
export interface Mark {
  file: string;
  line: number;
  column: number;
  spanned: string;
  severity: "error" | "warning" | "info";
  message: string;
}

/** Something to show, told while a move runs. `drawn` and `report` are coloured as for a terminal. */
export type Event =
  | { kind: "stdout" | "stderr" | "drawn" | "remark" | "contradiction"; text: string }
  | { kind: "report"; text: string; mark: Mark | null }
  | { kind: "picture"; html: string }
  | { kind: "file"; name: string; text: string }
  | { kind: "cut" };

export interface Picture {
  name: PanelName;
  html: string;
  hasChanged: boolean;
}

/** A view's JSON, as in docs/json.md, and its text. */
export interface Look<View> {
  view: View | null;
  text: string;
}

/** `task` and `hint` are HTML. */
export interface Exercise {
  task: string;
  hint: string;
  starter: string;
  solution: string;
  goal: string;
}

export interface Lesson {
  name: string;
  title: string;
  text: string;
}

export interface Catalogue {
  lessons: Lesson[];
  profiles: string[];
  commands: string[];
}

/** Each request's fields, and its reply. Only `act` changes the session. */
export interface Requests {
  /** With `isPiped`, reports are left unwrapped, as the terminal leaves them in a pipe. */
  act: [{ action: Opening | Move; columns: number; isPiped?: boolean }, Moment];
  /** Sets the state that changes are highlighted against: this one, or none. */
  baseline: [{ isNow: boolean }, null];
  pictures: [{ focus: string | null }, Picture[]];
  look: [{ command: string; columns: number }, Look<unknown>];
  complete: [{ line: string }, { typed: string; words: string[] }];
  isWhole: [{ text: string }, boolean];
  exercises: [{ script: string }, Exercise[]];
  catalogue: [Record<never, never>, Catalogue];
}

export type Reply = { answer: unknown } | { refusal: string };

export type ToWorker = { module: WebAssembly.Module } | { request: string };
export type FromWorker = Reply | { event: Event } | { crash: string };
