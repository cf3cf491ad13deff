// The page's handle on the worker.
//
// A page with no special headers shares no memory with its worker, so the only sure way to stop one is to end it. The
// next request then starts another, which has no session.

import type { Event, FromWorker, Locale, Requests, ToWorker } from "./protocol.ts";

/** The worker is gone, and its session with it. */
export class Lost extends Error {}
export class Stopped extends Lost {}
/** The model declined a request, and goes on. */
export class Refusal extends Error {}

interface Waiting {
  hear: (event: Event) => void;
  resolve: (answer: unknown) => void;
  reject: (error: Error) => void;
}

/** The type is given here, since streaming needs it and a host may not know it. */
async function compile(): Promise<WebAssembly.Module> {
  const { ok, status, statusText, body } = await fetch("model.wasm");
  if (!ok) throw new Error(`model.wasm: ${status} ${statusText}`);
  return WebAssembly.compileStreaming(new Response(body, { headers: { "content-type": "application/wasm" } }));
}

export class Model {
  locale: Locale = "en";
  /** Called whenever a worker ends. */
  onLost: () => void = () => {};
  readonly module = compile();
  private worker: Worker | null;
  /** Oldest first, as the worker answers. */
  private waiting: Waiting[] = [];

  /** The module compiles and the first worker starts while the page is still being built. */
  constructor() {
    this.worker = this.start();
  }

  ask<Name extends keyof Requests>(
    name: Name,
    fields: Requests[Name][0],
    hear: (event: Event) => void = () => {},
  ): Promise<Requests[Name][1]> {
    // JSON may spell half of a surrogate pair, which is no text to Rust.
    const wellFormed = (_: string, value: unknown): unknown =>
      typeof value === "string" ? value.toWellFormed() : value;
    const request = JSON.stringify({ ask: name, locale: this.locale, ...fields }, wellFormed);
    this.worker ??= this.start();
    this.post(this.worker, () => ({ request }));
    return new Promise((resolve, reject) => {
      this.waiting.push({ hear, resolve: (answer) => resolve(answer as Requests[Name][1]), reject });
    });
  }

  stop(): void {
    this.end(new Stopped());
  }

  private start(): Worker {
    const worker = new Worker("worker.js");
    this.post(worker, (module) => ({ module }));
    worker.onmessage = ({ data }: MessageEvent<FromWorker>) => this.worker === worker && this.receive(data);
    worker.onerror = (error) => this.end(new Lost(error.message ?? "worker.js"));
    return worker;
  }

  /** Messages wait for the module, and keep their order. Whoever awaits the module reports its failure. */
  private post(worker: Worker, message: (module: WebAssembly.Module) => ToWorker): void {
    this.module.then((module) => worker.postMessage(message(module))).catch(() => {});
  }

  private receive(message: FromWorker): void {
    if ("event" in message) this.waiting[0]?.hear(message.event);
    else if ("crash" in message) this.end(new Lost(message.crash));
    else if ("refusal" in message) this.waiting.shift()?.reject(new Refusal(message.refusal));
    else this.waiting.shift()?.resolve(message.answer);
  }

  private end(why: Lost): void {
    this.worker?.terminate();
    this.worker = null;
    this.onLost();
    for (const request of this.waiting.splice(0)) request.reject(why);
  }
}
