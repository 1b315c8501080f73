// A worker, of whose jobs only the latest counts.

import type { Answers, Command, Job, Outcome, Progress, Reply, Request } from "./protocol";

/** How long an outdated job may go on before its worker is replaced. */
const PATIENCE_MS = 150;

export class Engine {
  private worker: Worker | null = null;
  private running: Promise<unknown> | null = null;
  private abandon: () => void = () => {};
  private latest = 0;

  constructor(
    private readonly module: WebAssembly.Module,
    private readonly onProgress: (progress: Progress) => void = () => {},
  ) {}

  /** Null if a later job, or `stop`, has made this one pointless. */
  async ask<C extends Command>(command: C, request: Request, trace?: Blob): Promise<Outcome<Answers[C]> | null> {
    const ticket = ++this.latest;
    if (this.running) {
      await Promise.race([this.running, new Promise((resolve) => setTimeout(resolve, PATIENCE_MS))]);
    }
    if (ticket !== this.latest) {
      return null;
    }
    this.endJob();
    const running = this.start({ module: this.module, command, request, trace });
    this.running = running;
    const outcome = await running;
    return ticket === this.latest ? (outcome as Outcome<Answers[C]> | null) : null;
  }

  stop(): void {
    this.latest++;
    this.endJob();
  }

  private endJob(): void {
    if (this.running) {
      this.dropWorker();
      this.abandon();
      this.running = null;
    }
  }

  private dropWorker(): void {
    this.worker?.terminate();
    this.worker = null;
  }

  private start(job: Job): Promise<Outcome<unknown> | null> {
    const worker = (this.worker ??= new Worker(new URL("./worker.ts", import.meta.url), { type: "module" }));
    return new Promise((resolve) => {
      const finish = (outcome: Outcome<unknown>): void => {
        if ("failure" in outcome && outcome.hasCrashed) {
          this.dropWorker();
        }
        this.running = null;
        resolve(outcome);
      };
      this.abandon = () => resolve(null);
      worker.onerror = () => finish({ failure: "a part of the page could not be loaded", hasCrashed: true });
      worker.onmessage = ({ data }: MessageEvent<Reply>) => {
        if ("progress" in data) {
          this.onProgress(data.progress);
        } else {
          finish(data);
        }
      };
      worker.postMessage(job);
    });
  }
}
