// Starts the page: reads the link, loads the model, and ties the header to its dialogs.

import { byId, toast } from "./dom.ts";
import { listDrafts } from "./drafts.ts";
import { label, relabel } from "./labels.ts";
import { openFile, showLessons, showOpen, WELCOME } from "./library.ts";
import { type Link, readLink, type Work } from "./link.ts";
import { Model } from "./model.ts";
import { Playground } from "./playground.ts";
import { applyPreferences, locale, makeDivider } from "./preferences.ts";
import { showShare } from "./share.ts";

type Visit = Link & { isDamaged: boolean };

async function visit(address: string): Promise<Visit> {
  try {
    return { ...(await readLink(new URL(address).hash)), isDamaged: false };
  } catch {
    return { ...(await readLink("")), isDamaged: true };
  }
}

/** A link with no work in it goes on with the latest draft. */
async function workOf({ work, isEmbedded, isDamaged }: Visit): Promise<Work> {
  if (isDamaged) toast(label("badLink"));
  const draft = isEmbedded || isDamaged ? undefined : listDrafts()[0];
  return work ?? (await readLink(draft?.fragment ?? "")).work ?? { ...WELCOME };
}

function bindHeader(playground: Playground): void {
  const file = byId<HTMLInputElement>("file");
  byId("show-lessons").onclick = () => showLessons(playground.catalogue.lessons);
  byId("show-open").onclick = showOpen;
  byId("show-share").onclick = () => showShare(playground.work);
  byId("show-settings").onclick = () => byId<HTMLDialogElement>("settings-dialog").showModal();
  byId("choose-file").onclick = () => file.click();
  file.onchange = async () => {
    if (file.files?.[0]) await openFile(file.files[0]);
    file.value = "";
  };
  byId("download-code").onclick = () => playground.downloadCode();
  byId("download-test").onclick = () => playground.driver.queue(() => playground.downloadTest());
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.onclick = ({ target }) => target instanceof Element && target.closest(".closes") && dialog.close();
  }
}

/** Where the header has no room for the switches, those go into the settings. */
function placeSwitches(): void {
  const roomy = matchMedia("(width >= 62em)");
  roomy.onchange = () => byId(roomy.matches ? "top-switches" : "stowed-switches").append(byId("switches"));
  roomy.dispatchEvent(new Event("change"));
}

async function start(): Promise<void> {
  const model = new Model();
  const link = await visit(location.href);
  document.body.classList.toggle("is-embedded", link.isEmbedded);
  const playground = new Playground(model, link.isEmbedded);
  const speak = (): void => {
    model.locale = locale();
    relabel(model.locale);
    playground.prompt.setHint(label("promptHint"));
  };
  applyPreferences(link, () => {
    speak();
    playground.change({});
  });
  speak();
  bindHeader(playground);
  placeSwitches();
  makeDivider("across");
  makeDivider("down");
  await model.module;
  byId("loading").hidden = true;
  playground.open(await workOf(link));
  window.onhashchange = async ({ newURL }) => playground.open(await workOf(await visit(newURL)));
}

start().catch((error: unknown) => {
  byId("loading").textContent =
    `objcrt could not start: ${error}. The page must be served over HTTP, to a browser with WebAssembly.`;
});
