// What a stop adds to the panels: the locals, the calls in progress, and a lane for each thread.

import { button, make } from "./dom.ts";
import { label } from "./labels.ts";
import type { Place, Stop } from "./protocol.ts";
import { printed } from "./terminal.ts";

// The views' JSON, as in docs/json.md.
type Value = string | Cut<{ name: string; value: Value }>;

interface Cut<Item> {
  items: Item[];
  omitted: number;
}

export interface Variables {
  variables: Cut<{ name: string; type: string; value: Value }>;
}

export interface Backtrace {
  frames: Cut<{ function: string; place: Place | null }>;
}

export interface Threads {
  threads: Cut<{ number: number; state: string; place: Place | null }>;
}

const MAX_LANE_ROWS = 200;

/** `enter` runs a command. */
export function frameView(
  stop: Stop,
  locals: Variables | null,
  calls: Backtrace | null,
  enter: (command: string) => void,
): Node {
  const variables = locals?.variables.items ?? [];
  const rows = variables.map(({ name, type, value }) =>
    make("tr", "", make("th", "", name), make("td", "", printed(spelled(value)), " ", make("span", "faint", type))),
  );
  const frames = (calls?.frames.items ?? []).map(({ function: name, place }, index) => {
    const call = button(
      "link",
      () => enter(`frame select ${index}`),
      name,
      make("span", "faint", place ? `:${place.line}` : ""),
    );
    return make("li", index === stop.frame ? "current" : "", call);
  });
  return make(
    "div",
    "frame",
    stop.text ? make("p", "reason", printed(stop.text)) : null,
    rows.length > 0 ? make("table", "locals", ...rows) : make("p", "faint", label("noLocals")),
    make("div", "", make("h3", "", label("calls")), make("ol", "calls", ...frames)),
  );
}

/** A column for each thread, down which go the lines at which it has stopped. `enter` is given only at a stop. */
export function lanesView(
  { threads }: Threads,
  stops: Stop[],
  current: number | undefined,
  enter: ((command: string) => void) | null,
): Node {
  const numbers = [...new Set([...threads.items.map((it) => it.number), ...stops.map((it) => it.thread)])];
  const head = (number: number): Node => {
    const thread = threads.items.find((it) => it.number === number);
    const name = number === 1 ? label("mainThread") : `${label("thread")} ${number}`;
    const title =
      enter && thread
        ? Object.assign(
            button("", () => enter(`thread select ${number}`), name),
            { title: label("selectThread") },
          )
        : name;
    const isCurrent = current === number;
    return make("th", isCurrent ? "current" : "", title, make("span", "faint", thread?.state ?? ""));
  };
  const row = ({ thread, place, text }: Stop): Node => {
    const step = make("code", "", make("span", "faint", place ? `${place.line} ` : ""), text ?? place?.code ?? "");
    return make("tr", "", ...numbers.map((number) => make("td", "", number === thread ? step : null)));
  };
  const rows = stops.slice(-MAX_LANE_ROWS).map(row);
  return make("table", "lanes", make("thead", "", make("tr", "", ...numbers.map(head))), make("tbody", "", ...rows));
}

function spelled(value: Value): string {
  if (typeof value === "string") return value;
  const parts = value.items.map((part) => `${part.name} = ${spelled(part.value)}`);
  return `{${[...parts, ...(value.omitted > 0 ? ["…"] : [])].join(", ")}}`;
}
