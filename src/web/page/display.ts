// Draws where a session stands: in the editor, and in the panels.

import type { Driver } from "./driver.ts";
import type { Editor } from "./editor.ts";
import { type Backtrace, frameView, lanesView, type Threads, type Variables } from "./frames.ts";
import type { Highlight } from "./gutter.ts";
import type { Panels } from "./panels.ts";
import { PANELS, type PanelName } from "./protocol.ts";
import type { Entry, Timeline } from "./timeline.ts";

export class Display {
  constructor(
    private readonly timeline: Timeline,
    private readonly driver: Driver,
    private readonly editor: Editor,
    private readonly panels: Panels,
  ) {}

  markEditor(): void {
    const { past, now, opening } = this.timeline;
    const reports = past.flatMap(({ events }) => events.filter((event) => event.kind === "report"));
    const marks = reports.flatMap(({ mark }) => (mark && mark.file === opening?.source.name ? [mark] : []));
    this.editor.show(this.highlights(), marks);
    const error = marks.findLast((mark) => mark.severity === "error");
    if (now?.failed && error) this.editor.reveal(error.line);
  }

  async drawPanels(focus: string | null): Promise<void> {
    const pictures = await this.timeline.ask("pictures", { focus });
    this.panels.draw(pictures);
    await this.drawStop();
    this.suggestPanel(pictures.some((picture) => picture.hasChanged));
  }

  private highlights(): Highlight[] {
    const { past, now, opening } = this.timeline;
    const at = (role: Highlight["role"], line: number, lastLine = line): Highlight[] => [{ role, line, lastLine }];
    const place = now?.stop?.place;
    if (place && place.file === opening?.source.name) return at("stopped", place.line);
    const ran = past.findLast(({ action, cue }) => action.do === "enter" || (cue && !cue.isMove))?.cue;
    const next = now?.stop ? null : now?.next;
    return [...(next?.text ? at("next", next.line) : []), ...(ran?.text ? at("ran", ran.line, ran.lastLine) : [])];
  }

  private async drawStop(): Promise<void> {
    const stop = this.timeline.now?.stop;
    const enter = (text: string): void => this.driver.queue(() => this.driver.watch({ do: "enter", text }));
    const frame =
      stop && frameView(stop, await this.view<Variables>("frame variable"), await this.view<Backtrace>("bt"), enter);
    this.panels.fill("frame", frame ?? null);
    const threads = await this.view<Threads>("threads");
    const stops = this.timeline.past.flatMap(({ action, moment }) =>
      action.do === "step" && moment?.stop ? [moment.stop] : [],
    );
    const hasLanes = threads !== null && threads.threads.items.length > 1;
    this.panels.fill("threads", hasLanes ? lanesView(threads, stops, stop?.thread, stop ? enter : null) : null);
  }

  private async view<View>(command: string): Promise<View | null> {
    return (await this.timeline.ask("look", { command, columns: 80 })).view as View | null;
  }

  /** Each suggestion here overrides those before it. */
  private suggestPanel(havePicturesChanged: boolean): void {
    const { past, now, opening } = this.timeline;
    const latest = past.slice(opening?.isPresented ? this.driver.passageStarts.at(-1) : -1);
    const named = [...latest.map(panelViewed), now?.stop ? ("frame" as const) : null, now?.panel].filter(
      (it) => it != null,
    );
    if ((this.driver.isFinished ? past : latest).some(hasPrinted)) this.panels.suggest("output", !havePicturesChanged);
    for (const panel of named) this.panels.suggest(panel);
    if (now?.failed) this.panels.suggest("output");
  }
}

/** The panel that draws what the entry's input shows as text. */
function panelViewed({ cue }: Entry): PanelName | undefined {
  const word = /^(isa|cache|assoc(?! (?:set|get|remove))|owners|leaks)(?: [^=]|$)/.exec(cue?.text ?? "")?.[1];
  return word === "leaks" ? "owners" : PANELS.find((name) => name === word);
}

function hasPrinted({ events }: Entry): boolean {
  return events.some((event) => event.kind === "stdout" || event.kind === "drawn");
}
