// What a script adds to the charts of a report and of the playground: the values under the pointer, and a view of one day.

/**
 * A plot's `data-values`. Times are in Unix seconds.
 * @typedef {{ name: string, start: number, step: number, peaks: (number | null)[] }} Line
 * @typedef {{ start: number, end: number, lines: Line[] }} Values
 */

const HOUR = 3600;
const DAY = 24 * HOUR;
const GAP_PIXELS = 8;
/** @type {Record<string, number>} */
const STEPS_OF_KEYS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20 };

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @type {(time: number) => string} */
const dateOf = (time) => new Date(1000 * time).toUTCString().slice(0, 11);
/** @type {(time: number) => string} */
const clockOf = (time) => new Date(1000 * time).toUTCString().slice(17, 22);

class Plot {
  /** @param {HTMLElement} box */
  constructor(box) {
    this.box = box;
    /** @type {Values} */
    this.values = JSON.parse(box.dataset.values ?? "");
    this.svg = /** @type {SVGElement} */ (box.firstElementChild);
    this.step = Math.min(...this.values.lines.map((line) => line.step));
    /** The span in view. */
    this.view = { start: this.values.start, end: this.values.end };
    this.time = this.view.start;
    this.ticks = /** @type {SVGElement} */ (box.querySelector(".ticks"));
    this.wholeTicks = [...this.ticks.children];
    this.cursor = element("div", "cursor");
    this.readout = element("div", "readout");
    this.followPointerAndKeys();
  }

  /** @returns {void} */
  followPointerAndKeys() {
    const { box, cursor, readout } = this;
    cursor.hidden = readout.hidden = true;
    readout.role = "status";
    box.append(cursor, readout);
    box.tabIndex = 0;
    box.role = "group";
    box.ariaLabel = `${this.svg.ariaLabel}; the arrow keys read its values`;
    box.onpointerdown = box.onpointermove = ({ clientX }) => {
      const area = this.svg.getBoundingClientRect();
      const { start, end } = this.view;
      this.pointAt(start + ((end - start) * (clientX - area.left)) / area.width);
    };
    box.onpointerleave = box.onblur = () => (cursor.hidden = readout.hidden = box !== document.activeElement);
    box.onfocus = () => this.pointAt(this.time);
    box.onkeydown = (event) => {
      const steps = STEPS_OF_KEYS[event.key];
      if (steps) {
        event.preventDefault();
        this.pointAt(this.time + steps * this.step);
      }
    };
  }

  /**
   * How far across the view a time is, from 0 to 1.
   * @param {number} time
   * @returns {number}
   */
  shareOf(time) {
    return (time - this.view.start) / (this.view.end - this.view.start);
  }

  /**
   * @param {number} wanted
   * @returns {void}
   */
  pointAt(wanted) {
    const { box, cursor, readout, values, view, step } = this;
    const inView = Math.max(view.start, Math.min(wanted, view.end));
    this.time = values.start + step * Math.floor((inView - values.start) / step);
    readout.replaceChildren(element("div", "quiet", `${dateOf(this.time)}, ${clockOf(this.time)} UTC`));
    for (const line of values.lines) {
      const value = line.peaks[Math.floor((this.time - line.start) / line.step)];
      if (typeof value === "number") {
        readout.append(element("div", "", `${line.name} `, element("b", "", value.toLocaleString("en"))));
      }
    }
    cursor.hidden = readout.hidden = false;

    const share = Math.max(0, this.shareOf(this.time));
    const area = this.svg.getBoundingClientRect();
    const x = area.left - box.getBoundingClientRect().left + share * area.width;
    // On the wider side of the cursor, and never beyond the plot.
    const beside = share > 0.5 ? x - GAP_PIXELS - readout.offsetWidth : x + GAP_PIXELS;
    cursor.style.left = `${x}px`;
    readout.style.left = `${Math.max(0, Math.min(beside, box.clientWidth - readout.offsetWidth))}px`;
  }

  /**
   * @param {number | null} midnight The start of the day to show, or null for the whole run.
   * @returns {void}
   */
  show(midnight) {
    const { start, end } = this.values;
    this.view = midnight === null ? { start, end } : { start: midnight, end: midnight + DAY };
    // The lines are drawn in a box that is 100 wide for the whole run.
    const scale = 100 / (end - start);
    const viewBox = [scale * (this.view.start - start), 0, scale * (this.view.end - this.view.start), 100];
    this.svg.querySelector(".lines")?.setAttribute("viewBox", viewBox.join(" "));
    this.ticks.replaceChildren(...(midnight === null ? this.wholeTicks : this.ticksOfDay(midnight)));
    for (const mark of this.svg.querySelectorAll("text[data-time]")) {
      const share = this.shareOf(Number(mark.getAttribute("data-time")));
      mark.setAttribute("x", `${100 * share}%`);
      mark.setAttribute("display", share < 0 || share > 1 ? "none" : "inline");
    }
    const peaksInLegend = this.box.parentElement?.querySelectorAll(".peak");
    this.values.lines.forEach((line, index) => {
      peaksInLegend?.[index]?.replaceChildren(Math.round(this.peakInView(line)).toLocaleString("en"));
    });
  }

  /**
   * @param {Line} line
   * @returns {number}
   */
  peakInView({ start, step, peaks }) {
    const first = Math.max(0, Math.floor((this.view.start - start) / step));
    const last = Math.max(0, Math.floor((this.view.end - start) / step));
    return Math.max(0, ...peaks.slice(first, last + 1).map((peak) => peak ?? 0));
  }

  /**
   * Copies of the first tick's grid line and label, for every sixth hour.
   * @param {number} midnight
   * @returns {Element[]}
   */
  ticksOfDay(midnight) {
    return [0, 6, 12, 18, 24].flatMap((hour) => {
      const time = midnight + hour * HOUR;
      return this.wholeTicks.slice(0, 2).map((original) => {
        const copy = /** @type {Element} */ (original.cloneNode());
        const isLabel = copy.tagName === "text";
        for (const name of isLabel ? ["x"] : ["x1", "x2"]) {
          copy.setAttribute(name, `${100 * this.shareOf(time)}%`);
        }
        copy.textContent = isLabel ? clockOf(time) : "";
        return copy;
      });
    });
  }
}

/**
 * A list of the run's days. It is null if the run is too short to need one, or too long for its steps to show a day.
 * @param {Plot} plot
 * @returns {HTMLSelectElement | null}
 */
function listOfDays({ values: { start, end }, step }) {
  if (end - start < 1.5 * DAY || step > 1.5 * HOUR) {
    return null;
  }
  const list = element("select", "", new Option("the whole run", ""));
  for (let midnight = start - (start % DAY); midnight < end; midnight += DAY) {
    list.append(new Option(dateOf(midnight), String(midnight)));
  }
  return list;
}

/**
 * Adds both to all charts in an element. They all show the same day, so that they can be compared.
 * @param {HTMLElement} root
 * @returns {void}
 */
export function enhanceCharts(root) {
  /** @type {Plot[]} */
  const plots = [];
  /** @type {HTMLSelectElement[]} */
  const lists = [];
  for (const group of root.querySelectorAll(".charts")) {
    const own = [...group.querySelectorAll("div")].filter((box) => box.dataset.values).map((box) => new Plot(box));
    plots.push(...own);
    const list = own[0] && listOfDays(own[0]);
    if (list) {
      lists.push(list);
      group.querySelector("figure")?.before(element("label", "days", "Show ", list));
      list.onchange = () => {
        const day = list.value;
        lists.forEach((other) => (other.value = day));
        plots.forEach((plot) => plot.show(day === "" ? null : Number(day)));
      };
    }
  }
}
