// The work that is open, and the parts of the page that show it.

import type { CompletionContext, CompletionResult } from "@codemirror/autocomplete";
import { Display } from "./display.ts";
import { byId, download, make, modelHtml, toast } from "./dom.ts";
import { Driver, type Stage } from "./driver.ts";
import { Editor } from "./editor.ts";
import { lessonLink, showVerdict, taskView } from "./exercise.ts";
import { Inspector } from "./inspector.ts";
import { Keeper, progress } from "./keeper.ts";
import { label } from "./labels.ts";
import { linkTo } from "./library.ts";
import { guessKind, newWork, plainLink, type Work } from "./link.ts";
import { Lost, type Model, Stopped } from "./model.ts";
import { Panels } from "./panels.ts";
import { Prompt } from "./prompt.ts";
import type { Catalogue, Exercise, Kind, Lesson, Opening } from "./protocol.ts";
import { commands } from "./syntax.ts";
import { Timeline } from "./timeline.ts";
import { Toolbar } from "./toolbar.ts";
import { shown, Transcript } from "./transcript.ts";

/** What the model calls the text when it marks an exercise. */
const ATTEMPT_NAME = "answer.objcrt";
const PASTE_FLAGS = "// objcrt: --paste\n";
const FILE_NAMES: Record<Kind, string> = { script: "main.objcrt", program: "main.m", post: "post.md" };

export class Playground implements Stage {
  catalogue: Catalogue = { lessons: [], profiles: [], commands: [] };
  readonly transcript = new Transcript(byId("transcript"));
  readonly timeline: Timeline;
  readonly driver: Driver;
  readonly editor: Editor;
  readonly prompt: Prompt;
  readonly inspector: Inspector;
  private readonly toolbar: Toolbar;
  private readonly panels = new Panels(() => this.keeper.keep());
  private readonly display: Display;
  private readonly keeper: Keeper;
  /** As it was opened, with the switches as they are now. `work` adds the editor's text and the moves. */
  private opened: Work = newWork("");
  private exercises: Exercise[] = [];
  private isOpening = true;

  constructor(
    private readonly model: Model,
    isEmbedded: boolean,
  ) {
    const complete = (context: CompletionContext): Promise<CompletionResult | null> => this.complete(context);
    this.timeline = new Timeline(model, this.transcript);
    this.driver = new Driver(model, this.timeline, this);
    this.toolbar = new Toolbar(this);
    this.editor = new Editor(byId("editor"), {
      edited: (isPaste) => this.edited(isPaste),
      breakpointsChanged: () => this.keeper.keep(),
      complete,
    });
    this.prompt = new Prompt(byId("prompt"), {
      isWhole: (text) => this.isWhole(text),
      enter: (text) => this.enter(text),
      complete,
    });
    this.inspector = new Inspector(
      (command, columns) => this.timeline.ask("look", { command, columns }),
      () => this.driver.queue(async () => {}),
    );
    this.display = new Display(this.timeline, this.driver, this.editor, this.panels);
    this.keeper = new Keeper(() => this.work, isEmbedded);
  }

  get kind(): Kind {
    return this.opened.kind;
  }

  get isPresented(): boolean {
    return this.opened.isPresented && this.opened.exercise === null;
  }

  /** All that a link to this moment must hold. */
  get work(): Work {
    if (this.isOpening) return this.opened;
    const text = this.editor.text;
    const isLesson = this.isPresented || this.opened.exercise !== null;
    const texts = this.opened.exercise === null ? { code: text } : { attempt: text };
    const { timeline, driver, editor } = this;
    const reached = this.isPresented
      ? { runsFirst: driver.place === 0, moves: timeline.moves }
      : progress(timeline, editor.breakpoints, driver.isStale);
    return {
      ...this.opened,
      ...texts,
      ...reached,
      lesson: isLesson ? this.opened.lesson : null,
      panel: this.panels.chosen,
    };
  }

  private get fileName(): string {
    return this.opened.exercise === null ? FILE_NAMES[this.kind] : ATTEMPT_NAME;
  }

  private get lesson(): Lesson | undefined {
    return this.catalogue.lessons.find(({ name }) => name === this.opened.lesson);
  }

  private get nextLesson(): Lesson | undefined {
    return this.lesson && this.catalogue.lessons[this.catalogue.lessons.indexOf(this.lesson) + 1];
  }

  open(work: Work): void {
    this.keeper.turnTo(work);
    this.begin(work);
  }

  /** Changes a switch, and makes the same moves under it. */
  change(switches: Partial<Work>): void {
    this.begin({ ...this.work, ...switches });
  }

  opening(): Opening {
    const { profile, schedule, code, exercise } = this.opened;
    const task = exercise === null ? null : { script: code, number: exercise };
    return {
      do: "open",
      source: { name: this.fileName, text: this.editor.text },
      files: [],
      profile,
      schedule,
      task,
      isPresented: this.isPresented,
    };
  }

  breakpoints(): number[] {
    return this.editor.breakpoints;
  }

  setBusy(isBusy: boolean): void {
    this.toolbar.setBusy(isBusy);
  }

  complain(error: unknown): void {
    const detail = error instanceof Error ? error.message : String(error);
    const words =
      error instanceof Stopped ? label("stopped") : error instanceof Lost ? `${label("crashed")} (${detail})` : detail;
    this.transcript.add(make("p", error instanceof Stopped ? "remark complaint" : "complaint", words));
    this.panels.showOutput();
  }

  async refresh(): Promise<void> {
    if (this.driver.isStale) this.editor.show([], []);
    else this.display.markEditor();
    this.toolbar.show(this.opened);
    this.keeper.keep();
    if (!this.timeline.opening) return;
    await this.inspector.refresh();
    await this.display.drawPanels(this.inspector.focus);
  }

  /** In a lesson: poses the next question, or runs the next passage. */
  async advance(): Promise<void> {
    const next = this.timeline.now?.next;
    if (next && !this.transcript.isPosing) {
      if (next.exercise) return this.transcript.pose(next, this.onward(next.exercise));
      if (next.asks) return this.transcript.pose(next);
    }
    const start = this.timeline.past.length;
    if (!this.driver.isFinished) await this.driver.passage();
    this.closeLesson();
    this.transcript.scrollToEnd(this.timeline.past[start]);
  }

  async retreat(): Promise<void> {
    if (this.transcript.isPosing) this.transcript.clearTail();
    else await this.driver.backPassage();
  }

  async check(): Promise<void> {
    await this.driver.restart();
    const { failed } = await this.timeline.perform({ do: "check" });
    showVerdict(!failed, this.nextLesson);
    if (failed) this.panels.showOutput();
  }

  /** Runs the code first, if the session has not had it. */
  async downloadTest(): Promise<void> {
    if (this.driver.isStale || this.driver.place === 0) await this.driver.run();
    const save = { do: "enter", text: ":save --force session.objcrt" } as const;
    for (const event of await this.timeline.aside([this.opening(), ...this.driver.wholeMoves, save])) {
      if (event.kind === "file") download(event.name, event.text);
      if (event.kind === "report") this.transcript.add(shown(event));
    }
  }

  downloadCode(): void {
    download(this.fileName, this.editor.text);
  }

  private begin(work: Work): void {
    this.driver.stop();
    [this.opened, this.isOpening] = [work, true];
    this.driver.queue(async () => {
      await this.readScript();
      this.arrange();
      await this.resume(work);
    });
  }

  private async readScript(): Promise<void> {
    const work = this.opened;
    const catalogue = await this.model.ask("catalogue", {});
    this.catalogue = catalogue;
    for (const word of catalogue.commands) commands.add(word);
    if (work.lesson !== null && !this.lesson) toast(`${label("noLesson")} ${work.lesson}`);
    work.code = this.lesson?.text ?? work.code;
    this.exercises =
      work.exercise === null ? [] : await this.model.ask("exercises", { script: work.code }).catch(() => []);
    if (work.exercise !== null && !this.exercises[work.exercise - 1]) {
      toast(label("noExercise"));
      work.exercise = null;
    }
  }

  private arrange(): void {
    const { exercise: number, attempt, code, kind, panel, moves } = this.opened;
    const exercise = this.exercises[(number ?? 0) - 1] ?? null;
    const text = exercise ? (attempt ?? exercise.starter) : code;
    if (text !== this.editor.text) this.editor.load(text, kind);
    this.editor.setKind(kind);
    this.editor.breakpoints = moves.findLast((move) => move.do === "break")?.lines ?? [];
    document.body.dataset.mode = exercise ? "exercise" : this.isPresented ? "lesson" : "edit";
    document.title = this.lesson ? `${this.lesson.title} · objcrt` : "objcrt playground";
    this.transcript.isPresented = this.isPresented;
    const lesson = plainLink({
      ...this.opened,
      exercise: null,
      attempt: null,
      isPresented: true,
      moves: [],
      runsFirst: true,
      panel: null,
    });
    this.panels.fill("exercise", exercise && taskView(exercise, lesson));
    showVerdict(null);
    this.inspector.forget();
    this.panels.select(exercise && attempt === null && !this.panels.fitsAll ? "exercise" : panel);
    this.isOpening = false;
  }

  private async resume({ runsFirst, moves }: Work): Promise<void> {
    await this.driver.restart();
    if (runsFirst) await (this.isPresented ? this.advance() : this.driver.run());
    await this.driver.replay(moves);
    if (this.isPresented && !runsFirst) this.closeLesson();
  }

  private closeLesson(): void {
    if (this.driver.isFinished)
      this.transcript.add(modelHtml("narration", this.timeline.now?.closing ?? ""), this.onward(null));
  }

  private onward(exercise: number | null): HTMLElement {
    const fragment = plainLink({ ...this.work, exercise, runsFirst: true, moves: [] });
    const start = exercise === null ? null : linkTo(fragment, "button primary", label("startExercise"));
    return make("p", "onward", start, this.nextLesson ? lessonLink(this.nextLesson) : null);
  }

  private enter(text: string): void {
    const lesson = this.catalogue.lessons.find(({ name }, index) =>
      [`learn ${name}`, `learn ${index + 1}`].includes(text),
    );
    if (lesson) {
      location.hash = `lesson=${lesson.name}`;
      return;
    }
    this.keeper.claim();
    this.panels.showOutput();
    this.driver.queue(async () => {
      await this.driver.watch({ do: "enter", text });
      if (this.isPresented) this.closeLesson();
    });
  }

  private async isWhole(text: string): Promise<boolean> {
    return this.model.ask("isWhole", { text }).catch(() => true);
  }

  private async complete({ state, pos }: CompletionContext): Promise<CompletionResult | null> {
    if (this.driver.isBusy || !this.timeline.isCurrent) return null;
    const { typed, words } = await this.model.ask("complete", {
      line: state.sliceDoc(state.doc.lineAt(pos).from, pos),
    });
    return {
      from: pos - typed.length,
      options: words.map((word) => ({ label: word })),
      validFor: typed ? /^[\w$]+$/ : undefined,
    };
  }

  /** As at the terminal's prompt, pasted Objective-C gets guesses at what it leaves out. The flags line says so. */
  private readPaste(): void {
    const text = this.editor.text;
    const isProgram = this.kind === "program" && /\bmain\s*\(/.test(text);
    this.opened.kind = isProgram ? "program" : guessKind(text);
    this.editor.setKind(this.kind);
    if (this.kind === "script" && !/^\s*\/\/([/>]| objcrt:)/m.test(text)) this.editor.prepend(PASTE_FLAGS);
    this.toolbar.show(this.opened);
  }

  private edited(isPasteOfAll: boolean): void {
    if (isPasteOfAll && this.opened.exercise === null) {
      // The editor takes no change while it is telling of one.
      queueMicrotask(() => this.readPaste());
    }
    showVerdict(null);
    this.toolbar.show(this.opened);
    this.keeper.claim();
  }
}
