// The reader's language, theme and text size, and where the dividers stand.

import { byId } from "./dom.ts";
import type { Link } from "./link.ts";
import type { Locale } from "./protocol.ts";
import { recall, store } from "./storage.ts";

/** Ties a `<select>` to an attribute of the root. A link's choice wins over the stored one, and is not stored. */
function bind(name: string, linked: string | null, fallback: string, onChange: () => void = () => {}): void {
  const select = byId<HTMLSelectElement>(name);
  const offered = [...select.options].map((option) => option.value);
  select.value = [linked, recall(name)].find((value) => value !== null && offered.includes(value)) ?? fallback;
  document.documentElement.dataset[name] = select.value;
  select.onchange = () => {
    document.documentElement.dataset[name] = select.value;
    store(name, select.value);
    onChange();
  };
}

export function applyPreferences(link: Pick<Link, "language" | "theme">, onLanguage: () => void): void {
  bind("language", link.language, navigator.language.startsWith("zh") ? "zh" : "en", onLanguage);
  bind("theme", link.theme, "auto");
  bind("size", null, "normal");
}

export function locale(): Locale {
  return document.documentElement.dataset.language === "zh" ? "zh" : "en";
}

/** Lets a pointer or the arrow keys set the CSS variable of the divider's name, in hundredths of the main area. */
export function makeDivider(name: "across" | "down"): void {
  const [divider, main] = [byId(`divider-${name}`), byId("main")];
  const set = (share: number): void => {
    divider.ariaValueNow = String(Math.round(Math.min(Math.max(share, 15), 80)));
    main.style.setProperty(`--${name}`, `${divider.ariaValueNow}%`);
  };
  divider.onpointerdown = (event) => divider.setPointerCapture(event.pointerId);
  divider.onpointermove = ({ pointerId, clientX, clientY }) => {
    if (!divider.hasPointerCapture(pointerId)) return;
    const [area, editor] = [main.getBoundingClientRect(), byId("editor").getBoundingClientRect()];
    set(100 * (name === "across" ? (clientX - area.left) / area.width : (clientY - editor.top) / area.height));
  };
  divider.onkeydown = (event) => {
    const change = { ArrowLeft: -3, ArrowUp: -3, ArrowRight: 3, ArrowDown: 3 }[event.key];
    if (change === undefined) return;
    event.preventDefault();
    set(Number(divider.ariaValueNow) + change);
  };
}
