// One evaluation: a field for each metric, the targets, and how they came about.

import { byId, element, prose, say } from "./dom";
import type { Evaluation, Outcome } from "./protocol";

/** The pool's settings give it. */
const SLOTS = "TaskSlotsPerNode";
/** What a formula reads where it reads its own target. */
const EXISTING_TARGET = "TargetDedicatedNodes";

function metricField(name: string, value: string): HTMLElement {
  const input = element("input", "");
  input.dataset.metric = name;
  input.value = value;
  input.placeholder = name === EXISTING_TARGET ? "0" : "no samples";
  return element("label", "", name === EXISTING_TARGET ? "Dedicated target before" : `$${name}`, input);
}

/** Those that the formula reads, and any other that has a value. A field that stays is left alone, with its caret. */
function showMetrics(read: string[], values: Record<string, string>): void {
  const given = Object.keys(values).filter((name) => values[name] !== "");
  const wanted = new Set([...read.filter((name) => name !== SLOTS), ...given, EXISTING_TARGET]);
  for (const input of byId("metrics").querySelectorAll("input")) {
    if (!wanted.delete(input.dataset.metric ?? "") && input !== document.activeElement) {
      input.parentElement?.remove();
    }
  }
  byId("metrics").prepend(...[...wanted].map((name) => metricField(name, values[name] ?? "")));
}

function figure(label: string, value: string | number): HTMLElement {
  return element("div", "", element("dt", "", label), element("dd", "value", String(value)));
}

export function showEvaluation(outcome: Outcome<Evaluation>, values: Record<string, string>): void {
  if ("failure" in outcome) {
    const shown = [...byId("metrics").querySelectorAll("input")].map((input) => input.dataset.metric ?? "");
    showMetrics(shown, values);
    say("evaluation-failure", outcome.failure);
    byId("evaluation").replaceChildren();
    return;
  }
  const { json, option, failure, metrics, notes } = outcome.answer;
  if (metrics || !byId("metrics").hasChildNodes()) {
    showMetrics(metrics ?? [], values);
  }
  say("evaluation-failure", failure && `The evaluation fails, so the pool keeps its size. ${failure}`);
  const parts: HTMLElement[] = notes.map((note) => element("p", "warning", ...prose(note)));
  if (!failure) {
    const { dedicated, low_priority } = json.targets;
    const figures = [figure("Dedicated", dedicated), figure("Spot", low_priority), figure("Nodes leave on", option)];
    parts.unshift(element("dl", "figures", ...figures));
  }
  if (json.explanation.length > 0) {
    parts.push(element("pre", "explanation", ...json.explanation.map(explanationLine)));
  }
  byId("evaluation").replaceChildren(...parts);
}

function explanationLine(line: string): HTMLElement {
  return element("span", line.startsWith(" ") ? "detail" : "statement", line.trim().replaceAll("`", ""));
}
