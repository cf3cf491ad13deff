// The Share dialog: a link, and the HTML that embeds it.

import { byId } from "./dom.ts";
import { label } from "./labels.ts";
import { shortLink, type Work } from "./link.ts";
import { locale } from "./preferences.ts";

export function pageAddress(fragment: string): string {
  return `${location.origin}${location.pathname}#${fragment}`;
}

export async function showShare(work: Work): Promise<void> {
  const address = pageAddress(await shortLink(work));
  const source = `${address}&amp;embed&amp;lang=${locale()}`;
  offer("link", address);
  offer(
    "embed",
    `<iframe src="${source}" title="objcrt" width="100%" height="520" loading="lazy" style="border:1px solid #8885;border-radius:8px"></iframe>`,
  );
  byId<HTMLDialogElement>("share-dialog").showModal();
  byId<HTMLInputElement>("share-link").select();
}

function offer(name: "link" | "embed", text: string): void {
  const [field, copy] = [byId<HTMLInputElement>(`share-${name}`), byId(`copy-${name}`)];
  field.value = text;
  copy.textContent = label("copy");
  // Only a secure page has a clipboard. On any other the text is still selected, for the reader to copy.
  copy.onclick = async () => {
    field.select();
    await navigator.clipboard.writeText(text);
    copy.textContent = label("copied");
  };
}
