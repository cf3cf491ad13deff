// The WebAssembly module, driven as the page drives it, must write the very bytes that the native binary writes.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { test } from "node:test";
import { initSync, Model } from "../../src/web/generated/model.js";
import type { Event, Moment, Move, Opening } from "../../src/web/page/protocol.ts";
import { NATIVE, ROOT, SITE } from "./site.ts";

type Switches = Pick<Opening, "profile" | "schedule">;

const SUITES = join(ROOT, "tests/conformance");
const CASE_EXTENSIONS = [".objcrt", ".m", ".md", ""];
const PLAIN: Switches = { profile: null, schedule: null };
const OTHER_PROFILES = ["951-x86_64", "680-x86_64"].map((profile) => ({ ...PLAIN, profile }));
const OTHER_SCHEDULES = ["1", "2"].map((schedule) => ({ ...PLAIN, schedule }));
const VARIANTS: Record<string, Switches[]> = {
  runtime: OTHER_PROFILES,
  generated: OTHER_PROFILES,
  threads: OTHER_SCHEDULES,
  races: OTHER_SCHEDULES,
};

initSync({ module: readFileSync(join(SITE, "model.wasm")) });

/** Each stream as the terminal would write it, a byte to a character. */
class Streams {
  stdout = "";
  stderr = "";

  write(stream: "stdout" | "stderr", bytes: Uint8Array): void {
    this[stream] += Buffer.from(bytes).toString("latin1");
  }

  hear(json: string): void {
    const event: Event = JSON.parse(json);
    const lineEnd = /(^|\n)$/.test(this.stdout) ? "" : "\n";
    if (event.kind === "drawn") this.write("stdout", Buffer.from(lineEnd + event.text));
    if (event.kind === "report") this.write("stderr", Buffer.from(event.text));
  }
}

function inWebAssembly(opening: Opening, typed: string | null): { stdout: string; stderr: string } {
  const [model, streams] = [new Model(), new Streams()];
  const act = (action: Opening | Move): Moment =>
    JSON.parse(model.ask(JSON.stringify({ ask: "act", locale: "en", action, columns: 80, isPiped: true }), streams))
      .answer;
  let moment = act(opening);
  while (moment.next && !moment.failed) moment = act({ do: "step", stride: "over" });
  if (typed !== null) act({ do: "enter", text: typed });
  model.free();
  return { stdout: streams.stdout, stderr: streams.stderr };
}

function compare(path: string, switches: Switches): void {
  const isFolder = statSync(path).isDirectory();
  const [folder, names] = isFolder ? [path, readdirSync(path).sort()] : [dirname(path), [basename(path)]];
  const files = names.map((name) => ({ name, text: readFileSync(join(folder, name), "utf8") }));
  const sources = files.filter(({ name }) => !name.endsWith(".h"));
  const flags = Object.entries(switches).flatMap(([name, value]) => (value === null ? [] : [`--${name}=${value}`]));
  const words = ["run", "--color=always", ...flags, ...sources.map(({ name }) => name)];
  const { stdout, stderr, error } = spawnSync(NATIVE, words, { cwd: folder, encoding: "latin1" });
  assert.ifError(error);
  // The editor holds one file, and goes on past a post's errors. `load` runs those cases as the command line does.
  const edited = isFolder || path.endsWith(".md") ? undefined : sources[0];
  const typed = edited ? null : `load ${sources.map(({ name }) => name).join(" ")}`;
  const source = edited ?? { name: "empty", text: "" };
  const ran = inWebAssembly({ do: "open", source, files, ...switches, task: null, isPresented: false }, typed);
  assert.equal(ran.stdout, stdout);
  assert.equal(withoutHostsWords(ran.stderr), withoutHostsWords(stderr));
}

/** Each system says in its own way why a file cannot be read. */
function withoutHostsWords(text: string): string {
  return text.replace(/(cannot read [^:]+): .*/g, "$1");
}

for (const suite of readdirSync(SUITES, { withFileTypes: true }).filter((entry) => entry.isDirectory())) {
  for (const name of readdirSync(join(SUITES, suite.name)).filter((name) => CASE_EXTENSIONS.includes(extname(name)))) {
    test(`${suite.name}/${name}`, () => {
      for (const switches of [PLAIN, ...(VARIANTS[suite.name] ?? [])])
        compare(join(SUITES, suite.name, name), switches);
    });
  }
}

test("a chain of 10,000 objects", () => compare(join(ROOT, "tests/web/chain.objcrt"), PLAIN));
