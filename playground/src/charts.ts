// The values of a chart under the pointer, or under a cursor that the arrow keys move.

import { element } from "./dom";

/** A plot's `data-values`, with times in Unix seconds. */
interface Values {
  start: number;
  end: number;
  lines: { name: string; start: number; step: number; peaks: (number | null)[] }[];
}

const GAP = 8;
const STEPS_OF_KEYS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20 };

function readout({ lines }: Values, time: number): HTMLElement[] {
  const when = new Date(1000 * time).toUTCString();
  const rows = [element("div", "quiet", `${when.slice(0, 11)}, ${when.slice(17, 22)} UTC`)];
  for (const { name, start, step, peaks } of lines) {
    const value = peaks[Math.floor((time - start) / step)];
    if (typeof value === "number") {
      rows.push(element("div", "", `${name} `, element("b", "", value.toLocaleString("en"))));
    }
  }
  return rows;
}

function followPointer(plot: HTMLElement, svg: SVGElement): void {
  const values = JSON.parse(plot.dataset.values ?? "") as Values;
  const { start, end } = values;
  const step = Math.min(...values.lines.map((line) => line.step));
  const [cursor, box] = [element("div", "cursor"), element("div", "readout")];
  let time = start;

  const moveTo = (wanted: number): void => {
    time = start + step * Math.floor((Math.max(start, Math.min(wanted, end)) - start) / step);
    const share = (time - start) / (end - start);
    const area = svg.getBoundingClientRect();
    const x = area.left - plot.getBoundingClientRect().left + share * area.width;
    cursor.hidden = box.hidden = false;
    box.replaceChildren(...readout(values, time));
    // On the wider side of the cursor, and never beyond the plot.
    const beside = share > 0.5 ? x - GAP - box.offsetWidth : x + GAP;
    cursor.style.left = `${x}px`;
    box.style.left = `${Math.max(0, Math.min(beside, plot.clientWidth - box.offsetWidth))}px`;
  };
  const point = ({ clientX }: PointerEvent): void => {
    const area = svg.getBoundingClientRect();
    moveTo(start + ((end - start) * (clientX - area.left)) / area.width);
  };

  cursor.hidden = box.hidden = true;
  box.role = "status";
  plot.append(cursor, box);
  plot.tabIndex = 0;
  plot.role = "group";
  plot.ariaLabel = `${svg.ariaLabel}; the arrow keys read its values`;
  plot.onpointerdown = plot.onpointermove = point;
  plot.onpointerleave = plot.onblur = () => (cursor.hidden = box.hidden = plot !== document.activeElement);
  plot.onfocus = () => moveTo(time);
  plot.onkeydown = (event) => {
    const steps = STEPS_OF_KEYS[event.key];
    if (steps) {
      event.preventDefault();
      moveTo(time + steps * step);
    }
  };
}

export function showValues(panel: HTMLElement): void {
  for (const svg of panel.querySelectorAll<SVGElement>(".plot[data-values] > svg")) {
    followPointer(svg.parentElement as HTMLElement, svg);
  }
}
