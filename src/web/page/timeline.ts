// A session as the moves that made it.
//
// Runs are deterministic, so no state is ever copied. Going back, and recovering from Stop or a crash, are both a new
// session and the same moves again, in silence.

import type { Model } from "./model.ts";
import type { Cue, Event, Moment, Move, Opening, Requests } from "./protocol.ts";

export interface Entry {
  action: Opening | Move;
  /** The input that it began, if it began one. */
  cue: Cue | null;
  events: Event[];
  /** `null` while it runs. */
  moment: Moment | null;
}

export interface Audience {
  columns(): number;
  begin(entry: Entry): void;
  hear(entry: Entry, event: Event): void;
  end(entry: Entry): void;
  /** The entry did not end, and is no part of the session. */
  abandon(entry: Entry): void;
  remove(entry: Entry): void;
}

export class Timeline {
  /** The first is the opening. */
  readonly past: Entry[] = [];
  /** Moves that were stepped back over, soonest first. */
  future: Move[] = [];
  /** How many of `past` the worker's session has had. */
  private performed = 0;

  constructor(
    private readonly model: Model,
    private readonly audience: Audience,
  ) {
    model.onLost = () => {
      this.performed = 0;
    };
  }

  get now(): Moment | null {
    return this.past.at(-1)?.moment ?? null;
  }

  get opening(): Opening | null {
    const first = this.past[0]?.action;
    return first?.do === "open" ? first : null;
  }

  get moves(): Move[] {
    return movesOf(this.past);
  }

  /** Whether the worker can answer a question about the session at once. */
  get isCurrent(): boolean {
    return this.performed > 0 && this.performed === this.past.length;
  }

  async open(opening: Opening): Promise<Moment> {
    this.cut(0);
    this.future = [];
    return this.record(opening);
  }

  async perform(move: Move): Promise<Moment> {
    await this.catchUp(this.past.length);
    const isExpected = JSON.stringify(this.future[0]) === JSON.stringify(move);
    this.future = isExpected ? this.future.slice(1) : [];
    return this.record(move);
  }

  /** Goes back to just after `count` moves, with the changes of those after the first `since` highlighted. */
  async rewind(count: number, since: number): Promise<void> {
    this.cut(count + 1);
    await this.catchUp(Math.max(since, 0) + 1);
    await this.model.ask("baseline", { isNow: true });
    await this.catchUp(this.past.length);
  }

  async ask<Name extends keyof Requests>(name: Name, fields: Requests[Name][0]): Promise<Requests[Name][1]> {
    await this.catchUp(this.past.length);
    return this.model.ask(name, fields);
  }

  /** Makes `actions` in a session of their own, which is not kept, and gives what the last one showed. */
  async aside(actions: [Opening, ...Move[]]): Promise<Event[]> {
    this.performed = 0;
    let events: Event[] = [];
    for (const action of actions) {
      events = [];
      await this.model.ask("act", { action, columns: this.audience.columns() }, (event) => events.push(event));
    }
    return events;
  }

  private async record(action: Opening | Move): Promise<Moment> {
    const cue = action.do === "step" ? (this.now?.next ?? null) : null;
    const entry: Entry = { action, cue, events: [], moment: null };
    this.audience.begin(entry);
    try {
      entry.moment = await this.model.ask("act", { action, columns: this.audience.columns() }, (event) => {
        entry.events.push(event);
        this.audience.hear(entry, event);
      });
    } catch (error) {
      this.audience.abandon(entry);
      throw error;
    }
    this.audience.end(entry);
    this.performed = this.past.push(entry);
    return entry.moment;
  }

  private async catchUp(length: number): Promise<void> {
    for (const { action } of this.past.slice(this.performed, length)) {
      const reached = this.performed;
      try {
        await this.model.ask("act", { action, columns: this.audience.columns() });
      } catch (error) {
        // A replay that is stopped must not start again by itself.
        this.cut(reached);
        throw error;
      }
      this.performed = reached + 1;
    }
  }

  private cut(length: number): void {
    const removed = this.past.splice(length);
    for (const entry of removed) this.audience.remove(entry);
    this.future = [...movesOf(removed), ...this.future];
    if (this.performed > length) this.performed = 0;
  }
}

function movesOf(entries: Entry[]): Move[] {
  return entries.flatMap(({ action }) => (action.do === "open" ? [] : [action]));
}
