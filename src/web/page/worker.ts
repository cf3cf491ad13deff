// Runs the model off the page's thread. It answers requests one by one, and passes on a bounded share of their output.

import { initSync, Model } from "../generated/model.js";
import type { Event, FromWorker, Reply, ToWorker } from "./protocol.ts";

/** How much one move may show, in characters, so that a loop that prints cannot swamp the page. */
const MAX_SHOWN = 256 * 1024;
const LEAST_COST = 64;

let model: Model | undefined;

function send(message: FromWorker): void {
  postMessage(message);
}

class Output {
  private room = MAX_SHOWN;
  /** A character may be written in pieces, so each stream keeps its own decoder. */
  private readonly decoders = { stdout: new TextDecoder(), stderr: new TextDecoder() };

  write(stream: "stdout" | "stderr", bytes: Uint8Array): void {
    if (this.room > 0) this.show({ kind: stream, text: this.decoders[stream].decode(bytes, { stream: true }) });
  }

  hear(json: string): void {
    const event: Event = JSON.parse(json);
    if (event.kind === "drawn") this.show({ kind: "drawn", text: event.text });
    else send({ event });
  }

  private show(event: { kind: "stdout" | "stderr" | "drawn"; text: string }): void {
    if (this.room <= 0) return;
    send({ event: { ...event, text: event.text.slice(0, this.room) } });
    this.room -= Math.max(event.text.length, LEAST_COST);
    if (this.room <= 0) send({ event: { kind: "cut" } });
  }
}

self.onmessage = ({ data }: MessageEvent<ToWorker>): void => {
  try {
    if ("module" in data) {
      initSync({ module: data.module });
      model = new Model();
    } else if (model) {
      send(JSON.parse(model.ask(data.request, new Output())) as Reply);
    }
  } catch (error) {
    send({ crash: error instanceof Error ? error.message : String(error) });
  }
};
