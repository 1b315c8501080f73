// Highlighting and completion, from the names that the language has.

import { autocompletion, type Completion, type CompletionContext, type CompletionResult } from "@codemirror/autocomplete";
import { StreamLanguage, type StringStream, syntaxHighlighting } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { classHighlighter } from "@lezer/highlight";
import type { Word } from "./protocol";

const STYLES: Record<Word["kind"], string> = {
  metric: "typeName",
  target: "keyword",
  constant: "atom",
  function: "propertyName",
  method: "propertyName",
  field: "variableName",
};

interface Scan {
  isInComment: boolean;
}

function token(stream: StringStream, scan: Scan, kinds: Map<string, Word["kind"]>): string | null {
  if (scan.isInComment || stream.match("/*")) {
    scan.isInComment = !stream.match(/^.*?\*\//);
    if (scan.isInComment) {
      stream.skipToEnd();
    }
    return "comment";
  }
  if (stream.match(/^\/\/.*/)) {
    return "comment";
  }
  if (stream.match(/^"[^"]*"?/)) {
    return "string";
  }
  if (stream.match(/^(\d+\.?\d*|\.\d+)(e[+-]?\d+)?/i)) {
    return "number";
  }
  if (stream.match(/^\$?\w+/)) {
    const kind = kinds.get(stream.current());
    return kind ? STYLES[kind] : "variableName";
  }
  stream.next();
  return null;
}

function complete(context: CompletionContext, words: Word[]): CompletionResult | null {
  const name = context.matchBefore(/\$?\w*/);
  if (!name || /^\d/.test(name.text) || context.matchBefore(/\/\/.*/)) {
    return null;
  }
  const before = context.state.sliceDoc(context.state.doc.lineAt(name.from).from, name.from);
  const option = (word: Word): Completion => ({ label: word.name, detail: word.usage });
  if (/[A-Za-z_)]\.$/.test(before)) {
    const kind = /\$\w+\.$/.test(before) ? "method" : "field";
    return { from: name.from, options: words.filter((word) => word.kind === kind).map(option) };
  }
  if (name.text === "" && !context.explicit) {
    return null;
  }
  const options = words.filter((word) => word.kind !== "method" && word.kind !== "field").map(option);
  const assigned = context.state.doc.toString().replace(/\/\/.*/g, "").match(/\$?\b[A-Za-z_]\w*(?=\s*=(?!=))/g);
  for (const label of new Set(assigned)) {
    if (!words.some((word) => word.name === label)) {
      options.push({ label });
    }
  }
  return { from: name.from, options };
}

export function formulaLanguage(words: Word[]): Extension {
  const kinds = new Map(words.map((word) => [word.name, word.kind]));
  return [
    StreamLanguage.define<Scan>({
      startState: () => ({ isInComment: false }),
      token: (stream, scan) => token(stream, scan, kinds),
      languageData: { commentTokens: { line: "//" } },
    }),
    syntaxHighlighting(classHighlighter),
    autocompletion({ override: [(context) => complete(context, words)], icons: false }),
  ];
}
