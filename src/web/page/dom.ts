// Making and finding elements. Text goes in as text; `modelHtml` is the only way in for markup.

type Child = Node | string | null;

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child !== null));
  return element;
}

export function button(className: string, onClick: () => void, ...children: Child[]): HTMLButtonElement {
  return Object.assign(make("button", className, ...children), { type: "button", onclick: onClick });
}

/** For HTML that the model has written, with the user's text already escaped. */
export function modelHtml(className: string, html: string): HTMLElement {
  const element = Object.assign(make("div", className), { innerHTML: html });
  for (const link of element.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noopener" });
  return element;
}

export function byId<Element extends HTMLElement = HTMLElement>(id: string): Element {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element as Element;
}

export function download(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(make("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** How many characters of the terminal's font fit across `element`. */
export function columnsOf(element: HTMLElement): number {
  const ruler = byId("ruler");
  const width = element.clientWidth || document.body.clientWidth;
  return Math.max(36, Math.floor(width / (ruler.offsetWidth / ruler.textContent.length)) - 5);
}

let toastTimer = 0;

export function toast(text: string): void {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = window.setTimeout(() => byId("toast").replaceChildren(), 8000);
}
