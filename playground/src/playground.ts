// The page's one request, and all that follows from a change to it.

import { byId, say } from "./dom";
import { Editor } from "./editor";
import { Engine } from "./engine";
import { showEvaluation } from "./evaluation";
import { OPENING, WORKLOADS } from "./examples";
import { toLink } from "./link";
import { Results } from "./panel";
import type { Plan, Request, Word } from "./protocol";

/** A browser has far less memory for us than the command has. */
const MOST_MEBIBYTES = 200;
/** Browsers limit how often the address may change. */
const BEFORE_LINK_MS = 400;

type Field = HTMLInputElement | HTMLSelectElement;

export function fields(kind: "setting" | "field"): [string, Field][] {
  return [...document.querySelectorAll<Field>(`[data-${kind}]`)].map((field) => [field.dataset[kind] ?? "", field]);
}

export class Playground {
  request: Request = structuredClone(OPENING);
  private plan: Plan | null = null;
  private linkTimer = 0;
  private readonly workloads = new Map(WORKLOADS);
  private readonly editor: Editor;
  private readonly simulation = new Results("simulation");
  private readonly recommendation = new Results("recommendation");
  private readonly engines: Record<"check" | "evaluate" | "simulate" | "recommend", Engine>;

  constructor(module: WebAssembly.Module, words: Word[]) {
    this.engines = {
      check: new Engine(module),
      evaluate: new Engine(module),
      simulate: new Engine(module, (progress) => this.simulation.showProgress(progress)),
      recommend: new Engine(module, (progress) => this.recommendation.showProgress(progress)),
    };
    this.editor = new Editor(words, (formula) => {
      this.request.setup.formula = formula;
      this.refresh();
    });
  }

  /** Puts a whole request into the page. */
  open(request: Request, about: string | null = null): void {
    this.request = structuredClone(request);
    this.editor.setText(request.setup.formula);
    for (const [key, field] of fields("setting")) {
      field.value = request.setup.settings[key] ?? "";
    }
    for (const [key, field] of fields("field")) {
      field.value = request[key as "duration" | "at" | "wait"];
    }
    // No setting that is in force may be out of sight.
    byId<HTMLDetailsElement>("more").open ||= [...byId("more").querySelectorAll<Field>("input, select")].some(
      (field) => field.value !== "",
    );
    const names = new Set([...this.workloads.keys(), request.workload]);
    const option = (name: string): HTMLOptionElement => new Option(this.workloads.get(name)?.label ?? name, name);
    byId("workload").replaceChildren(...[...names].map(option));
    byId<HTMLSelectElement>("workload").value = request.workload;
    byId("metrics").replaceChildren();
    say("about", about);
    this.refresh();
  }

  openTrace(trace: File): void {
    if (trace.size > MOST_MEBIBYTES << 20) {
      const failure = `\`${trace.name}\` is larger than ${MOST_MEBIBYTES} MiB, which is the limit here; use the command`;
      say("simulation-failure", failure);
      return;
    }
    // A link must not pass it off as one of ours.
    const workload = WORKLOADS.has(trace.name) ? `./${trace.name}` : trace.name;
    this.workloads.set(workload, { label: workload, trace });
    this.open({ ...this.request, workload, duration: "" });
  }

  refresh(): void {
    this.dropRecommendation();
    void this.check();
    void this.evaluate();
    void this.simulate();
  }

  async evaluate(): Promise<void> {
    this.updateLink();
    const outcome = await this.engines.evaluate.ask("evaluate", this.request);
    if (outcome) {
      showEvaluation(outcome, this.request.metrics);
    }
  }

  async simulate(): Promise<void> {
    this.updateLink();
    byId("swap").hidden = byId("unpin").hidden = !this.request.pinned;
    this.simulation.setBusy(true);
    const outcome = await this.engines.simulate.ask("simulate", this.request, this.trace);
    if (outcome) {
      this.simulation.show(outcome);
    }
  }

  /** While it searches, the same button stops it. */
  async recommend(): Promise<void> {
    const wasBusy = this.recommendation.isBusy;
    this.dropRecommendation();
    if (wasBusy) {
      return;
    }
    this.recommendation.setBusy(true);
    byId("recommend").textContent = "Stop";
    const outcome = await this.engines.recommend.ask("recommend", this.request, this.trace);
    if (outcome) {
      this.recommendation.show(outcome);
      this.plan = "answer" in outcome && !outcome.answer.json.keep ? outcome.answer.json.best : null;
      byId("use").hidden = !this.plan;
      byId("recommend").textContent = "Recommend";
    }
  }

  usePlan(): void {
    if (!this.plan) {
      return;
    }
    const { formula, vm_size, slots, interval_seconds, fill } = this.plan;
    const chosen = {
      vm_size: vm_size ?? "",
      slots: String(slots),
      interval: interval_seconds % 60 === 0 ? `${interval_seconds / 60}m` : `${interval_seconds}s`,
      fill: fill === "spread" ? "" : fill,
    };
    const { setup } = this.request;
    this.open({ ...this.request, setup: { formula, settings: { ...setup.settings, ...chosen } }, pinned: setup });
    byId("swap").focus();
  }

  /** It was for another request. */
  dropRecommendation(): void {
    this.updateLink();
    this.engines.recommend.stop();
    this.recommendation.clear();
    this.plan = null;
    byId("use").hidden = true;
    byId("recommend").textContent = "Recommend";
  }

  get hasOwnTrace(): boolean {
    return !WORKLOADS.has(this.request.workload);
  }

  private get trace(): Blob | undefined {
    return this.workloads.get(this.request.workload)?.trace;
  }

  private async check(): Promise<void> {
    const outcome = await this.engines.check.ask("check", this.request);
    if (outcome) {
      this.editor.showProblems(outcome);
    }
  }

  /** So that a reload loses nothing. */
  private updateLink(): void {
    byId("shared").hidden = true;
    clearTimeout(this.linkTimer);
    this.linkTimer = window.setTimeout(() => history.replaceState(null, "", toLink(this.request)), BEFORE_LINK_MS);
  }
}
