// Running, stepping and going back. Tasks run one at a time, in the order asked, and Stop drops them all.

import type { Model } from "./model.ts";
import type { Cue, Kind, Moment, Move, Opening, Stride } from "./protocol.ts";
import type { Timeline } from "./timeline.ts";

export interface Stage {
  readonly kind: Kind;
  /** How the text in the editor would be opened now. */
  opening(): Opening;
  breakpoints(): number[];
  setBusy(isBusy: boolean): void;
  /** Draws the session as it now is. */
  refresh(): Promise<void>;
  complain(error: unknown): void;
}

export class Driver {
  private tasks: (() => Promise<unknown>)[] = [];

  constructor(
    private readonly model: Model,
    private readonly timeline: Timeline,
    private readonly stage: Stage,
  ) {}

  get isBusy(): boolean {
    return this.tasks.length > 0;
  }

  /** Whether the text or a switch has changed since the session began. */
  get isStale(): boolean {
    return JSON.stringify(this.stage.opening()) !== JSON.stringify(this.timeline.opening);
  }

  get isFinished(): boolean {
    return !this.timeline.now?.next && !this.timeline.now?.stop;
  }

  /** The numbers of moves after which the session may rest. Setting a breakpoint is no step of its own. */
  get places(): number[] {
    const moves = [...this.timeline.moves, ...this.timeline.future];
    return [0, ...moves.flatMap((move, index) => (move.do === "break" ? [] : [index + 1]))];
  }

  get place(): number {
    return this.timeline.moves.filter((move) => move.do !== "break").length;
  }

  queue(task: () => Promise<unknown>): void {
    if (this.tasks.push(task) === 1) void this.work();
  }

  stop(): void {
    if (!this.isBusy) return;
    this.tasks.length = 1;
    this.model.stop();
  }

  async restart(): Promise<void> {
    await this.timeline.open(this.stage.opening());
  }

  /** Goes on to the end, an error or a breakpoint. At the end, what the last input changed is highlighted. */
  async run(): Promise<void> {
    const isFresh = await this.prepare();
    await this.timeline.ask("baseline", { isNow: this.place > 0 });
    const goesPastErrors = this.stage.kind === "post";
    const lines = this.stage.opening().source.text.split("\n");
    const lastCodeLine = lines.findLastIndex((line) => !/^\s*(\/\/|$)/.test(line)) + 1;
    let isLeaving = !isFresh;
    while (!this.isFinished && (isLeaving || !this.isAtBreakpoint())) {
      const { next, isHeld } = this.timeline.now ?? {};
      if (next && !isHeld && next.lastLine >= lastCodeLine)
        await this.timeline.ask("baseline", { isNow: this.place > 0 });
      const moment = await this.timeline.perform({ do: "step", stride: isHeld ? "continue" : "over" });
      if (moment.isHeld || (moment.failed && !goesPastErrors)) break;
      isLeaving = false;
    }
  }

  async step(stride: Stride): Promise<void> {
    const redone = this.timeline.future[0];
    if (stride === "over" && redone?.do === "enter" && !this.isStale) return void (await this.watch(redone));
    await this.prepare();
    const startsProgram = this.stage.kind === "program" && !this.timeline.now?.stop;
    if (!this.isFinished) await this.watch({ do: "step", stride: startsProgram ? "into" : stride });
  }

  /** Makes a move in the session as it stands, and highlights what that changes. */
  async watch(move: Move): Promise<Moment> {
    if (!this.timeline.opening) await this.restart();
    await this.timeline.ask("baseline", { isNow: true });
    return this.timeline.perform(move);
  }

  /** Makes `moves`, and highlights what the last one changes. */
  async replay(moves: Move[]): Promise<void> {
    for (const [index, move] of moves.entries()) {
      if (move.do === "step" && this.isFinished) continue;
      await (index === moves.length - 1 ? this.watch(move) : this.timeline.perform(move));
    }
  }

  async seek(place: number): Promise<void> {
    const [count, before, made] = [this.places[place], this.places[place - 1] ?? 0, this.timeline.moves.length];
    if (count === undefined || count === made) return;
    await (count < made
      ? this.timeline.rewind(count, before)
      : this.replay(this.timeline.future.slice(0, count - made)));
  }

  /** Runs a lesson up to its next narration. */
  async passage(): Promise<void> {
    await this.timeline.ask("baseline", { isNow: true });
    let next: Cue | null;
    do ({ next } = await this.timeline.perform({ do: "step", stride: "over" }));
    while (next && !startsPassage(next));
  }

  /** Takes back a lesson's last passage, and what has been typed since. */
  async backPassage(): Promise<void> {
    const [last, before] = this.passageStarts.reverse();
    if (last !== undefined && before !== undefined) await this.timeline.rewind(last - 1, before - 1);
  }

  /** Where in the timeline each narrated passage begins. */
  get passageStarts(): number[] {
    return this.timeline.past.flatMap(({ cue }, index) => (cue && startsPassage(cue) ? [index] : []));
  }

  /** The moves that run the same inputs as this session, each of them whole. */
  get wholeMoves(): Move[] {
    const { past } = this.timeline;
    return past.flatMap(({ action }, index): Move[] => {
      if (past[index - 1]?.moment?.isHeld) return [];
      return action.do === "step" ? [{ do: "step", stride: "over" }] : action.do === "enter" ? [action] : [];
    });
  }

  /** Starts again if there is nothing to go on with, and says whether it did. Passes on the editor's breakpoints. */
  private async prepare(): Promise<boolean> {
    const isFresh = this.isStale || this.isFinished;
    if (isFresh) await this.restart();
    const [lines, known] = [this.stage.breakpoints(), this.timeline.moves.findLast((move) => move.do === "break")];
    if (lines.join() !== (known?.lines ?? []).join()) await this.timeline.perform({ do: "break", lines });
    return isFresh;
  }

  /** The model stops inside calls. On the first line of any input but a class, a breakpoint stops here instead. */
  private isAtBreakpoint(): boolean {
    const next = this.timeline.now?.next;
    if (!next || next.isMove || this.stage.kind === "program") return false;
    return this.stage.breakpoints().includes(next.line) && !/^(class|category) |^@impl/.test(next.text);
  }

  private async work(): Promise<void> {
    this.stage.setBusy(true);
    for (let task = this.tasks[0]; task; task = this.tasks[0]) {
      await task().catch((error: unknown) => this.stage.complain(error));
      if (this.tasks.length === 1) await this.stage.refresh().catch((error: unknown) => this.stage.complain(error));
      this.tasks.shift();
    }
    this.stage.setBusy(false);
  }
}

function startsPassage({ narration, isMove, exercise }: Cue): boolean {
  return narration !== "" || isMove || exercise !== null;
}
