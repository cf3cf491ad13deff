// The buttons, switches and keys that move the session.

import { byId, make } from "./dom.ts";
import { label } from "./labels.ts";
import type { Work } from "./link.ts";
import type { Playground } from "./playground.ts";
import { KINDS } from "./protocol.ts";

/** Most runs end sooner than this, and never show Stop. */
const STOP_DELAY_MS = 250;

/** Each key presses the first of its buttons that is in sight. */
const KEYS: Record<string, string[]> = {
  "Mod-Enter": ["check", "run", "advance"],
  F10: ["step", "advance"],
  "Shift-F10": ["back"],
  F11: ["into"],
  "Shift-F11": ["out"],
};
/** These work only while no text is being typed, and suit a presenter's remote. */
const BARE_KEYS: Record<string, string[]> = {
  ArrowRight: ["step", "advance"],
  PageDown: ["step", "advance"],
  ArrowLeft: ["back"],
  PageUp: ["back"],
};

export class Toolbar {
  private stopTimer = 0;
  private readonly slider = byId<HTMLInputElement>("place");
  private sought = 0;

  constructor(private readonly playground: Playground) {
    const { driver } = playground;
    const tasks: Record<string, () => Promise<unknown>> = {
      run: () => driver.run(),
      restart: () => (driver.isStale ? driver.restart() : driver.seek(0)),
      back: () => (playground.isPresented ? playground.retreat() : driver.seek(driver.place - 1)),
      step: () => driver.step("over"),
      into: () => driver.step("into"),
      out: () => driver.step("out"),
      runtime: () => driver.step("runtime"),
      reverse: () => driver.watch({ do: "enter", text: "reverse-continue" }),
      advance: () => playground.advance(),
      check: () => playground.check(),
    };
    for (const [id, task] of Object.entries(tasks)) byId(id).onclick = () => isEnabled(id) && driver.queue(task);
    byId("stop").onclick = () => driver.stop();
    this.slider.oninput = () => {
      this.sought = this.slider.valueAsNumber;
      driver.queue(() => driver.seek(this.sought));
    };
    this.bindSwitches();
    document.addEventListener("keydown", (event) => this.press(event), { capture: true });
  }

  setBusy(isBusy: boolean): void {
    clearTimeout(this.stopTimer);
    document.body.ariaBusy = String(isBusy);
    if (isBusy) this.stopTimer = window.setTimeout(() => document.body.classList.add("is-running"), STOP_DELAY_MS);
    else document.body.classList.remove("is-running");
  }

  show({ kind, profile, schedule }: Work): void {
    const { driver, timeline, transcript, catalogue, isPresented } = this.playground;
    const [isStale, now] = [driver.isStale, timeline.now];
    const isStopped = !isStale && !isPresented && !!now?.isHeld;
    document.body.classList.toggle("is-stale", isStale);
    document.body.classList.toggle("is-stopped", isStopped);
    byId("run-label").textContent = label(isStale || driver.isFinished || driver.place === 0 ? "run" : "continue");
    byId("advance").textContent = label(transcript.isPosing ? (now?.next?.exercise ? "skip" : "reveal") : "next");
    enable("advance", !driver.isFinished);
    enable("back", isPresented ? driver.passageStarts.length > 1 || transcript.isPosing : !isStale && driver.place > 0);
    Object.assign(this.slider, { max: driver.places.length - 1, value: driver.place, disabled: isStale });
    const lines = this.playground.editor.text.split("\n").length;
    byId<HTMLProgressElement>("progress").value = now?.next ? (now.next.line - 1) / lines : 1;
    const profiles = byId<HTMLSelectElement>("profile");
    if (profiles.length === 0) profiles.append(...catalogue.profiles.map((name) => make("option", "", name)));
    profiles.value = now?.profile ?? profile ?? "";
    byId<HTMLSelectElement>("kind").value = kind;
    byId<HTMLInputElement>("schedule").value = schedule ?? "";
    byId("present").hidden = !(
      kind === "post" ||
      (kind === "script" && /^\s*\/\/\/ /m.test(this.playground.editor.text))
    );
  }

  private bindSwitches(): void {
    const { playground } = this;
    const [kind, profile, schedule] = [
      byId<HTMLSelectElement>("kind"),
      byId<HTMLSelectElement>("profile"),
      byId<HTMLInputElement>("schedule"),
    ];
    const afresh = { runsFirst: true, moves: [] };
    kind.onchange = () => playground.change({ ...afresh, kind: KINDS.find((it) => it === kind.value) ?? "script" });
    profile.onchange = () => playground.change({ profile: profile.value });
    schedule.onchange = () => schedule.reportValidity() && playground.change({ schedule: schedule.value || null });
    byId("present").onclick = () => playground.change({ ...afresh, isPresented: true });
    byId("edit").onclick = () => playground.change({ runsFirst: false, moves: [], isPresented: false });
  }

  private press(event: KeyboardEvent): void {
    if (document.querySelector("dialog[open]") || event.altKey || event.isComposing) return;
    const name = `${event.ctrlKey || event.metaKey ? "Mod-" : ""}${event.shiftKey ? "Shift-" : ""}${event.key}`;
    if (name === "Escape" && document.body.classList.contains("is-running")) this.playground.driver.stop();
    else if (name === "Escape") this.playground.inspector.close();
    const takesKeys =
      event.target instanceof Element && event.target.closest("input, select, .cm-editor, .canvas, hr, #inspector");
    const ids = KEYS[name] ?? (takesKeys ? undefined : BARE_KEYS[name]);
    const target = ids?.map((id) => byId(id)).find((button) => button.offsetParent !== null);
    if (!target) return;
    event.preventDefault();
    event.stopPropagation();
    target.click();
  }
}

/** A button that was really disabled would lose the keyboard's focus. */
function enable(id: string, isOn: boolean): void {
  byId(id).ariaDisabled = String(!isOn);
}

function isEnabled(id: string): boolean {
  return byId(id).ariaDisabled !== "true";
}
