// Keeps the open work in the address bar, and as a draft once the user has written in it.
//
// So every way of opening something can be a change of the fragment, and none loses anything.

import { byId, toast } from "./dom.ts";
import { DraftWriter } from "./drafts.ts";
import { label } from "./labels.ts";
import { plainLink, type Work } from "./link.ts";
import type { Move } from "./protocol.ts";
import { pageAddress } from "./share.ts";
import type { Timeline } from "./timeline.ts";

const DELAY_MS = 400;
/** Running again drops what was typed at the prompt. A draft with more such inputs than this is kept as it was. */
const FEW_INPUTS = 3;

export class Keeper {
  private readonly drafts = new DraftWriter();
  private isOwn = false;
  private inputCount = 0;
  private timer = 0;

  /** An embedded page keeps nothing, since its history and its storage are not the reader's own. */
  constructor(
    private readonly current: () => Work,
    private readonly isEmbedded: boolean,
  ) {
    addEventListener("pagehide", () => this.saveDraft());
    document.addEventListener("visibilitychange", () => this.saveDraft());
  }

  /** Call this while the work before is still the current one. */
  turnTo(work: Work): void {
    clearTimeout(this.timer);
    this.saveDraft();
    this.isOwn = this.drafts.adopt(plainLink(work));
    this.inputCount = countInputs(work);
  }

  /** The user has written something. */
  claim(): void {
    this.isOwn = true;
    this.keep();
  }

  keep(): void {
    clearTimeout(this.timer);
    this.timer = window.setTimeout(() => {
      const fragment = plainLink(this.current());
      byId<HTMLAnchorElement>("full-page").href = pageAddress(fragment);
      if (!this.isEmbedded) history.replaceState(null, "", `#${fragment}`);
      this.saveDraft();
    }, DELAY_MS);
  }

  private saveDraft(): void {
    if (!this.isOwn || this.isEmbedded) return;
    const work = this.current();
    if (this.inputCount - countInputs(work) > FEW_INPUTS) this.drafts.release();
    this.inputCount = countInputs(work);
    if (!this.drafts.save(titleOf(work), plainLink(work))) toast(label("unsaved"));
  }
}

/** The moves that a link needs to reach the session's present state, or to run the new text if the session is stale. */
export function progress(
  { moves, past }: Timeline,
  lines: number[],
  isStale: boolean,
): Pick<Work, "runsFirst" | "moves"> {
  const breakpoints: Move = { do: "break", lines };
  if (isStale || moves.some((move) => move.do === "check")) {
    return {
      runsFirst: true,
      moves: [...(lines.length > 0 ? [breakpoints] : []), ...moves.filter((move) => move.do === "enter")],
    };
  }
  const isSet = lines.join() === (moves.findLast((move) => move.do === "break")?.lines ?? []).join();
  const all = isSet ? moves : [...moves, breakpoints];
  const steps = moves.findLastIndex((move) => move.do === "step") + 1;
  const isUnbroken = past
    .slice(1, steps + 1)
    .every(({ action, moment }) => action.do === "step" && !moment?.stop && !moment?.failed);
  // A plain run to the end is not counted out in steps, which keeps the commonest link short.
  const runsFirst = isUnbroken && !past[steps]?.moment?.next && lines.length === 0;
  return { runsFirst, moves: runsFirst ? all.slice(steps) : all };
}

function countInputs({ moves }: Work): number {
  return moves.filter((move) => move.do === "enter").length;
}

/** The first heading or line of code. */
function titleOf({ code, moves }: Work): string {
  const lines = [...code.split("\n"), ...moves.map((move) => (move.do === "enter" ? move.text : ""))];
  const title = lines.map((line) => line.trim()).find((line) => /^[^#/]|^(\/\/\/ )?# /.test(line)) ?? code;
  return title.replace(/^(\/\/\/ )?# /, "").slice(0, 80);
}
