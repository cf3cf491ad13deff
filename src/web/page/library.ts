// The dialogs that open something: a lesson, an example, a file or earlier work.

import cycle from "../examples/cycle.objcrt";
import race from "../examples/race.objcrt";
import swizzle from "../examples/swizzle.m";
import welcome from "../examples/welcome.objcrt";
import { button, byId, make, toast } from "./dom.ts";
import { type Draft, deleteDraft, listDrafts } from "./drafts.ts";
import { type Label, label } from "./labels.ts";
import { newWork, plainLink, type Work } from "./link.ts";
import type { Kind, Lesson } from "./protocol.ts";

export const WELCOME = newWork(welcome);

const EXAMPLES: [Label, Work][] = [
  ["welcome", WELCOME],
  ["cycle", newWork(cycle)],
  ["swizzle", newWork(swizzle, "program")],
  ["race", { ...newWork(race), moves: [{ do: "break", lines: [4] }] }],
];

/** A real link, so that it can be opened in a new tab, and the browser's Back returns from it. */
export function linkTo(fragment: string, className: string, ...children: (Node | string)[]): HTMLAnchorElement {
  const close = (): void => link.closest("dialog")?.close();
  const link = Object.assign(make("a", className, ...children), { href: `#${fragment}`, onclick: close });
  return link;
}

export function showLessons(lessons: Lesson[]): void {
  const item = ({ name, title }: Lesson): Node => make("li", "", linkTo(`lesson=${name}`, "", title));
  byId("lesson-list").replaceChildren(...lessons.map(item));
  byId<HTMLDialogElement>("lessons-dialog").showModal();
}

export function showOpen(): void {
  byId("example-list").replaceChildren(
    ...EXAMPLES.map(([name, work]) => make("li", "", linkTo(plainLink(work), "", label(name)))),
  );
  const drafts = listDrafts().map(draftItem);
  byId("draft-list").replaceChildren(...(drafts.length > 0 ? drafts : [make("li", "faint", label("noWork"))]));
  byId<HTMLDialogElement>("open-dialog").showModal();
}

function draftItem({ id, title, fragment, savedAt }: Draft): HTMLElement {
  const when = new Date(savedAt).toLocaleString(document.documentElement.lang, {
    dateStyle: "short",
    timeStyle: "short",
  });
  const remove = (): void => {
    if (!confirm(label("confirmDelete"))) return;
    deleteDraft(id);
    item.remove();
  };
  const item = make(
    "li",
    "",
    linkTo(fragment, "", make("code", "", title), make("span", "faint", when)),
    button("", remove, label("delete")),
  );
  return item;
}

/** Reads the encodings that the terminal reads: UTF-8, and UTF-16 with a byte-order mark. */
export async function openFile(file: File): Promise<void> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2).join()] ?? "utf-8";
  const kind: Kind = /\.[mhc]$/i.test(file.name) ? "program" : /\.(md|markdown)$/i.test(file.name) ? "post" : "script";
  byId<HTMLDialogElement>("open-dialog").close();
  try {
    location.hash = plainLink(newWork(new TextDecoder(encoding, { fatal: true }).decode(bytes), kind));
  } catch {
    toast(label("notText"));
  }
}
