// What the page adds while the editor holds an exercise: a panel for the task, and the verdict.

import { byId, make, modelHtml } from "./dom.ts";
import { label } from "./labels.ts";
import { linkTo } from "./library.ts";
import type { Exercise, Lesson } from "./protocol.ts";
import { highlighted } from "./syntax.ts";

/** `lesson` is the fragment that leads back to the exercise's lesson. */
export function taskView({ task, goal, hint, solution }: Exercise, lesson: string): Node {
  const code = (className: string, text: string): Node => make("pre", className, highlighted(text));
  const folded = (name: "hint" | "solution", content: Node): Node =>
    make("details", "", make("summary", "", label(name)), content);
  const help = hint === "" ? null : folded("hint", modelHtml("narration", hint.replace(/^<p>(Hint|提示)[:：]/, "<p>")));
  return make(
    "div",
    "task",
    make("div", "", modelHtml("narration", task), help, folded("solution", code("solution", solution))),
    make(
      "div",
      "",
      make("p", "faint", label("goal")),
      code("goal", goal),
      make("p", "", linkTo(lesson, "", label("toLesson"))),
    ),
  );
}

/** `null` clears the verdict. */
export function showVerdict(passed: boolean | null, nextLesson?: Lesson): void {
  const verdict =
    passed === null ? [] : [make("span", passed ? "passed" : "failed", label(passed ? "passed" : "notYet"))];
  byId("verdict").replaceChildren(...verdict, ...(passed && nextLesson ? [lessonLink(nextLesson)] : []));
}

export function lessonLink({ name, title }: Lesson): HTMLElement {
  return linkTo(`lesson=${name}`, "", `${label("nextLesson")} ${title}`);
}
