// Drives the charts of a report that the command has written. POOLCAST names the command.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { launchBrowser } from "./browser.js";

const POOLCAST = process.env.POOLCAST ?? fileURLToPath(new URL("../../target/debug/poolcast", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "report-"));
const browser = await launchBrowser();
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

// Two nodes get a task on Monday and on Friday, and nine tasks of eight hours on Wednesday at 06:00.
const rows = ["2026-03-02T09:00Z,1h", ...Array(9).fill("2026-03-04T06:00Z,8h"), "2026-03-06T09:00Z,1h"];
writeFileSync(join(folder, "tasks.csv"), ["submit,duration", ...rows].join("\n"));
const formula = "$TargetDedicatedNodes = 2";
execFileSync(POOLCAST, ["simulate", "-e", formula, "--tasks", "tasks.csv", "--report", "run.html"], { cwd: folder });
const address = pathToFileURL(join(folder, "run.html")).href;

test("a chart shows one day, with its values under the pointer, and asks for nothing", async () => {
  const page = await browser.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url() === address || faults.push(request.url()));
  await page.goto(address);
  await page.getByLabel("Show").selectOption({ label: "Wed, 04 Mar" });

  const chart = page.locator(".plot").first();
  const { x, y, width } = await chart.locator(".ticks").evaluate((ticks) => ticks.ownerSVGElement.getBoundingClientRect().toJSON());
  await page.mouse.move(x + width / 2, y + 10);
  assert.match(await chart.locator(".readout").innerText(), /Wed, 04 Mar, 1[12]:\d\d UTC\s+running 2\s+queued 7/);
  assert.equal(await chart.locator("text[data-time]").getAttribute("x"), "25%");

  const legend = page.locator("figcaption").first();
  await page.getByLabel("Show").selectOption({ label: "Mon, 02 Mar" });
  assert.match(await legend.innerText(), /running \(peak 1\)/);
  await page.getByLabel("Show").selectOption({ label: "the whole run" });
  assert.match(await legend.innerText(), /running \(peak 2\)\s+queued \(peak 7\)/);
  assert.deepEqual(faults, []);
});

test("without scripts it has its answer, its charts and the cause of its longest queue, and fits a phone", async () => {
  const page = await browser.newPage({ javaScriptEnabled: false, viewport: { width: 320, height: 740 } });
  await page.goto(address);
  assert.match(await page.innerText("h1"), /95% of tasks start within/);
  assert.match(await page.innerText(".charts"), /longest on Wed 4 Mar at 06:00, with 7 tasks.*no more than 2 nodes/);
  assert.equal(await page.locator(".plot path").count(), 4);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320);
});
