// Panning and zooming a picture. Panning is the canvas's own scrolling, so touch, wheel and keys all do it.

/** A picture is fitted to its panel only between these scales, so that its text stays legible. */
const FITTED = { least: 0.75, most: 1.2 };
const CHOSEN = { least: 0.05, most: 4 };
/** A pointer that moves further than this is dragging, and not clicking. */
const DRAG_PIXELS = 4;

export class Zoom {
  /** `null` while the picture is fitted. */
  private chosen: number | null = null;
  private scale = 1;

  /** `frame` outlives the pictures that are put in it. */
  constructor(private readonly frame: HTMLElement) {
    frame.tabIndex = -1;
    new ResizeObserver(() => this.apply()).observe(frame);
    frame.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    frame.addEventListener("pointerdown", (event) => this.drag(event));
    this.watchPinches();
  }

  private get canvas(): HTMLElement | null {
    return this.frame.querySelector(".canvas:has(> svg)");
  }

  /** Shows a new picture at the place of the old, and then brings its first change into sight. */
  replace(picture: HTMLElement): void {
    const [left, top] = [this.canvas?.scrollLeft ?? 0, this.canvas?.scrollTop ?? 0];
    this.frame.replaceChildren(picture);
    this.apply();
    this.canvas?.scrollTo(left, top);
    const [canvas, change] = [this.canvas ?? this.frame, this.frame.querySelector(".changed")];
    if (!change) return;
    const [outer, inner] = [canvas.getBoundingClientRect(), change.getBoundingClientRect()];
    const beyond = (before: number, after: number): number =>
      before < 0 ? before - 12 : after > 0 ? Math.min(after + 12, before) : 0;
    canvas.scrollBy(
      beyond(inner.left - outer.left, inner.right - outer.right),
      beyond(inner.top - outer.top, inner.bottom - outer.bottom),
    );
  }

  /** Keeps the point under `centre` still. */
  by(factor: number, centre?: { clientX: number; clientY: number }): void {
    const [canvas, svg] = [this.canvas, this.canvas?.querySelector("svg")];
    if (!canvas || !svg) return;
    const [outer, before] = [canvas.getBoundingClientRect(), svg.getBoundingClientRect()];
    const [x, y] = [centre?.clientX ?? outer.left + outer.width / 2, centre?.clientY ?? outer.top + outer.height / 2];
    this.chosen = clamp(this.scale * factor, CHOSEN);
    this.apply();
    const after = svg.getBoundingClientRect();
    const grown = after.width / before.width;
    canvas.scrollBy(after.left + (x - before.left) * grown - x, after.top + (y - before.top) * grown - y);
  }

  /** Goes to the whole picture however small that is, or from any chosen scale back to the fitted one. */
  fit(): void {
    this.chosen = this.chosen === null ? clamp(this.wholeScale(), CHOSEN) : null;
    this.apply();
  }

  private wholeScale(): number {
    const [canvas, box] = [this.canvas, this.canvas?.querySelector("svg")?.viewBox.baseVal];
    return canvas && box ? Math.min((canvas.offsetWidth - 2) / box.width, (canvas.offsetHeight - 2) / box.height) : 1;
  }

  private apply(): void {
    const [canvas, svg] = [this.canvas, this.canvas?.querySelector("svg")];
    if (!canvas || !svg) return;
    const textSize = Number.parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;
    this.scale = this.chosen ?? clamp(this.wholeScale() / textSize, FITTED) * textSize;
    const { width, height } = svg.viewBox.baseVal;
    Object.assign(svg.style, { width: `${width * this.scale}px`, height: `${height * this.scale}px` });
    canvas.tabIndex = 0;
  }

  private wheel(event: WheelEvent): void {
    if (!this.canvas || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    this.by(Math.exp(-clamp(event.deltaY, { least: -25, most: 25 }) / 100), event);
  }

  private drag(start: PointerEvent): void {
    const canvas = this.canvas;
    if (!canvas || start.pointerType !== "mouse" || !(start.target instanceof SVGElement)) return;
    const [left, top, ended] = [canvas.scrollLeft, canvas.scrollTop, new AbortController()];
    const move = ({ clientX, clientY, pointerId }: PointerEvent): void => {
      const [dx, dy] = [clientX - start.clientX, clientY - start.clientY];
      // The capture also sends the click that ends a drag to the canvas, and not to the box under it.
      if (Math.hypot(dx, dy) > DRAG_PIXELS) canvas.setPointerCapture(pointerId);
      canvas.scrollTo(left - dx, top - dy);
    };
    addEventListener("pointermove", move, { signal: ended.signal });
    addEventListener("pointerup", () => ended.abort(), { signal: ended.signal });
  }

  private watchPinches(): void {
    let spread = 0;
    const pinch = (event: TouchEvent): void => {
      const [a, b] = event.touches;
      if (!a || !b || !this.canvas) return;
      event.preventDefault();
      const now = Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
      const centre = { clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 };
      if (event.type === "touchmove" && spread > 0) this.by(now / spread, centre);
      spread = now;
    };
    this.frame.addEventListener("touchstart", pinch, { passive: false });
    this.frame.addEventListener("touchmove", pinch, { passive: false });
  }
}

function clamp(value: number, { least, most }: { least: number; most: number }): number {
  return Math.min(Math.max(value, least), most);
}
