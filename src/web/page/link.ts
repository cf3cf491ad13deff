// Work, and the fragment of a URL that holds it. docs/playground.md gives the format, which later releases keep.

import { KINDS, type Kind, type Move, STRIDES } from "./protocol.ts";

export interface Work {
  code: string;
  /** A built-in lesson, whose script stands in for `code`. */
  lesson: string | null;
  kind: Kind;
  isPresented: boolean;
  /** The exercise of `code` that is in the editor, from 1, and what has been made of it. */
  exercise: number | null;
  attempt: string | null;
  profile: string | null;
  schedule: string | null;
  /** Whether the code is run to its end before the moves. */
  runsFirst: boolean;
  moves: Move[];
  panel: string | null;
}

export interface Link {
  /** `null` if the link holds neither code nor a lesson. */
  work: Work | null;
  isEmbedded: boolean;
  language: string | null;
  theme: string | null;
}

type Field = [name: string, value: string];

const FIELD_NAMES = "code|z|lesson|as|mode|exercise|attempt|profile|schedule|step|move|input|break|panel|lang|theme";
/** Only an `&` before a known name parts two fields, so `a && b` survives a link that was encoded loosely. */
const SEPARATOR = new RegExp(`&(?=(?:${FIELD_NAMES})=|embed(?:=1)?(?:&|$))`);
const MAX_UNPACKED_BYTES = 8 << 20;
const MAX_MOVES = 100_000;

export function newWork(code: string, kind: Kind = guessKind(code)): Work {
  const unset = { lesson: null, exercise: null, attempt: null, profile: null, schedule: null, panel: null };
  return { ...unset, code, kind, isPresented: false, runsFirst: true, moves: [] };
}

export function guessKind(code: string): Kind {
  return /^ {0,3}(```|~~~|\{% (highlight|codeblock))/m.test(code) ? "post" : "script";
}

export async function readLink(fragment: string): Promise<Link> {
  const fields: Field[] = [];
  for (const field of split(fragment.replace(/^#/, ""))) {
    fields.push(...(field[0] === "z" ? split(await unpack(field[1])) : [field]));
  }
  const get = (wanted: string): string | null => fields.findLast(([name]) => name === wanted)?.[1] ?? null;
  const link = { work: null, isEmbedded: get("embed") !== null, language: get("lang"), theme: get("theme") };
  const [code, lesson] = [get("code"), get("lesson")];
  if (code === null && lesson === null) return link;
  const kind = KINDS.find((known) => known === get("as"));
  const work: Work = {
    ...newWork(code ?? "", kind),
    lesson,
    isPresented: lesson !== null || get("mode") === "lesson",
    exercise: count(get("exercise") ?? "") || null,
    attempt: get("attempt"),
    profile: get("profile"),
    schedule: get("schedule"),
    runsFirst: !fields.some(([name]) => name === "step" || name === "move"),
    moves: readMoves(fields),
    panel: get("panel"),
  };
  return { ...link, work };
}

/** The fragment that anyone can read, with no `#`. */
export function plainLink(work: Work): string {
  const fields: [string, string | number | null][] = [
    work.lesson === null ? ["code", work.code] : ["lesson", work.lesson],
    ["as", work.kind === guessKind(work.code) ? null : work.kind],
    ["mode", work.isPresented && work.lesson === null ? "lesson" : null],
    ["exercise", work.exercise],
    ["attempt", work.attempt],
    ["profile", work.profile],
    ["schedule", work.schedule],
    ...writeMoves(work),
    ["panel", work.panel],
  ];
  return fields.flatMap(([name, value]) => (value === null ? [] : [`${name}=${encode(String(value))}`])).join("&");
}

/** The shorter of the plain fragment and the compressed one. */
export async function shortLink(work: Work): Promise<string> {
  const plain = plainLink(work);
  const packed = new Blob([plain]).stream().pipeThrough(new CompressionStream("deflate-raw"));
  const bytes = new Uint8Array(await new Response(packed).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  const short = `z=${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
  return short.length < plain.length ? short : plain;
}

async function unpack(base64: string): Promise<string> {
  const bytes = Uint8Array.from(atob(base64.replaceAll("-", "+").replaceAll("_", "/")), (it) => it.charCodeAt(0));
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output): void {
      size += chunk.length;
      if (size > MAX_UNPACKED_BYTES) throw new RangeError("the link unpacks to more than 8 MiB");
      output.enqueue(chunk);
    },
  });
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw")).pipeThrough(limit),
  ).text();
}

function split(fragment: string): Field[] {
  return fragment.split(SEPARATOR).map((field) => {
    const [name = "", ...value] = field.split("=");
    return [name, decode(value.join("="))];
  });
}

/** Brackets and quotes are encoded too, since they would end a link in Markdown or HTML. */
function encode(text: string): string {
  const percent = (character: string): string => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(text.toWellFormed()).replace(/[()'*!]/g, percent);
}

/** A `%` that starts no UTF-8, as in `%@`, stands for itself. So does `+`. */
function decode(text: string): string {
  return text.replace(/%[0-7][\da-f]|(%[89a-f][\da-f])+/gi, (encoded) => {
    try {
      return decodeURIComponent(encoded);
    } catch {
      return encoded;
    }
  });
}

function count(text: string): number {
  return /^\d{1,9}$/.test(text) ? Number(text) : 0;
}

function readMoves(fields: Field[]): Move[] {
  const moves: Move[] = [];
  for (const [name, value] of fields) {
    const stride = STRIDES.find((known) => known === value);
    const steps = name === "step" ? Math.min(count(value), MAX_MOVES - moves.length) : 0;
    for (let step = 0; step < steps; step++) moves.push({ do: "step", stride: "over" });
    if (name === "move" && stride) moves.push({ do: "step", stride });
    if (name === "input") moves.push({ do: "enter", text: value });
    if (name === "break") moves.push({ do: "break", lines: value.split(",").map(count).filter(Boolean) });
  }
  return moves;
}

function writeMoves({ moves, runsFirst }: Work): [string, string | number][] {
  const fields: [string, string | number][] = [];
  for (const move of moves) {
    const last = fields.at(-1);
    if (move.do === "enter") fields.push(["input", move.text]);
    else if (move.do === "break") fields.push(["break", move.lines.join(",")]);
    else if (move.do === "check") continue;
    else if (move.stride !== "over") fields.push(["move", move.stride]);
    else if (last?.[0] === "step") last[1] = Number(last[1]) + 1;
    else fields.push(["step", 1]);
  }
  return runsFirst || moves.some((move) => move.do === "step") ? fields : [["step", 0], ...fields];
}
