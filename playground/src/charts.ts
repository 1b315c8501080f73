// The values of a chart under the pointer, or under a cursor that the arrow keys move.

import { element } from "./dom";

/** A plot's `data-values`, with times in Unix seconds. */
interface Values {
  start: number;
  end: number;
  lines: { name: string; start: number; step: number; peaks: (number | null)[] }[];
}

const STEPS_OF_KEYS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20 };

function readout({ lines }: Values, time: number): HTMLElement[] {
  const rows = [element("div", "quiet", `${new Date(1000 * time).toUTCString().slice(0, 22)} UTC`)];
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
    cursor.style.left = `${area.left - plot.getBoundingClientRect().left + share * area.width}px`;
    cursor.classList.toggle("late", share > 0.5);
    cursor.hidden = false;
    box.replaceChildren(...readout(values, time));
  };
  const point = ({ clientX }: PointerEvent): void => {
    const area = svg.getBoundingClientRect();
    moveTo(start + ((end - start) * (clientX - area.left)) / area.width);
  };

  cursor.hidden = true;
  cursor.append(box);
  box.role = "status";
  plot.append(cursor);
  plot.tabIndex = 0;
  plot.role = "group";
  plot.ariaLabel = `${svg.ariaLabel}; the arrow keys read its values`;
  plot.onpointerdown = plot.onpointermove = point;
  plot.onpointerleave = plot.onblur = () => (cursor.hidden = plot !== document.activeElement);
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
