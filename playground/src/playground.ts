// The page's one request, and all that follows from a change to it.

import { byId, say } from "./dom";
import { Editor } from "./editor";
import { Engine } from "./engine";
import { showEvaluation } from "./evaluation";
import { OPENING, WORKLOADS } from "./examples";
import { toLink } from "./link";
import { Results } from "./panel";
import { caveat, withPlan } from "./plan";
import type { Plans, Request, Word } from "./protocol";
import { describePinned, fillFields, settingsInForce } from "./settings";

/** A browser has far less memory for us than the command has. */
const MOST_MEBIBYTES = 200;
/** Browsers limit how often the address may change. */
const BETWEEN_LINKS_MS = 400;

export class Playground {
  request: Request = structuredClone(OPENING);
  private plans: Plans | null = null;
  private linkTimer = 0;
  private readonly workloads = new Map(WORKLOADS);
  private readonly editor: Editor;
  private readonly simulation = new Results("simulation");
  private readonly recommendation = new Results("recommendation");
  private readonly engines: Record<"check" | "evaluate" | "simulate" | "recommend", Engine>;

  /** `started` is the engine that gave the words, whose worker is already running. */
  constructor(module: WebAssembly.Module, started: Engine, words: Word[]) {
    this.engines = {
      check: started,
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
    fillFields(request);
    const names = new Set([...this.workloads.keys(), request.workload]);
    const option = (name: string): HTMLOptionElement => new Option(this.workloads.get(name)?.label ?? name, name);
    byId("workload").replaceChildren(...[...names].map(option));
    byId<HTMLSelectElement>("workload").value = request.workload;
    byId("metrics").replaceChildren();
    say("about", about);
    say("trace-failure", null);
    this.refresh();
  }

  /** The same, so that the browser's Back restores what was there. */
  goTo(request: Request, about: string | null = null): void {
    history.replaceState(null, "", toLink(this.request));
    history.pushState(null, "", toLink(request));
    this.open(request, about);
  }

  openTrace(trace: File): void {
    if (trace.size > MOST_MEBIBYTES << 20) {
      const failure = `\`${trace.name}\` is larger than ${MOST_MEBIBYTES} MiB, which is the limit here; use the command`;
      say("trace-failure", failure);
      return;
    }
    // A link must not pass it off as one of ours.
    const workload = WORKLOADS.has(trace.name) ? `./${trace.name}` : trace.name;
    this.workloads.set(workload, { label: workload, trace });
    this.chooseWorkload(workload);
  }

  /** A length of run that suited one workload would cut another short. */
  chooseWorkload(workload: string): void {
    this.open({ ...this.request, workload, duration: workload === this.request.workload ? this.request.duration : "" });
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
    const { setup, pinned } = this.request;
    byId("swap").hidden = byId("unpin").hidden = !pinned;
    say("pinned", pinned && describePinned(pinned, setup));
    say("in-force", settingsInForce());
    this.simulation.setBusy(true);
    const outcome = await this.engines.simulate.ask("simulate", this.request, this.trace);
    if (outcome) {
      this.simulation.show(outcome);
      byId<HTMLButtonElement>("pin").disabled = "failure" in outcome;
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
      this.plans = "answer" in outcome ? outcome.answer.json : null;
      say("recommendation-caveat", this.plans && caveat(this.plans, this.request.setup));
      byId("use").hidden = !(this.plans && withPlan(this.plans, this.request));
      byId("recommend").textContent = "Recommend";
    }
  }

  usePlan(): void {
    const request = this.plans && withPlan(this.plans, this.request);
    if (request) {
      this.goTo(request);
      byId("workload").focus();
    }
  }

  /** It was for another request. */
  dropRecommendation(): void {
    this.updateLink();
    this.engines.recommend.stop();
    this.recommendation.clear();
    this.plans = null;
    say("recommendation-caveat", null);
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
    this.linkTimer ||= window.setTimeout(() => {
      this.linkTimer = 0;
      history.replaceState(null, "", toLink(this.request));
    }, BETWEEN_LINKS_MS);
  }
}
