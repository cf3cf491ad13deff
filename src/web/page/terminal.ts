// The model's coloured text as elements, in which each address can be clicked.

import Anser from "anser";
import { make } from "./dom.ts";

/** An address in the simulated process, the lines of a table or a tree, or a character that takes two columns. */
const SPECIAL = /(\b0x[\da-f]{9,12}\b|[─-╿]+|[\u2e80-\u9fff\uac00-\ud7a3\uff01-\uff60])/u;

export function coloured(text: string): Node[] {
  return Anser.ansiToJson(text, { use_classes: true, remove_empty: true }).map(({ content, fg, decorations }) =>
    make("span", [fg, ...decorations].filter(Boolean).join(" "), ...content.split(SPECIAL).map(piece)),
  );
}

/** What a program printed, in which an escape code is only text. */
export function printed(text: string): Node {
  return make("span", "", ...text.split(/(\b0x[\da-f]{9,12}\b)/).map(piece));
}

function piece(text: string, index: number): Node | string {
  if (index % 2 === 0) return text;
  if (!text.startsWith("0x")) return make("span", /[─-╿]/.test(text) ? "lines" : "wide", text);
  const address = Object.assign(make("span", "address", text), { role: "button", tabIndex: -1 });
  address.dataset.address = text;
  return address;
}
