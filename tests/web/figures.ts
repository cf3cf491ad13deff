// Prints the figures of docs/playground.md, and takes the README's picture.

import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { ROOT, settle, siteFiles, startSite } from "./site.ts";

const VISITS = 7;

const sizes = [...siteFiles()].map(([name, bytes]): [string, number] => [name, gzipSync(bytes).length]);
for (const [name, size] of [...sizes, ["in all", sizes.reduce((sum, [, size]) => sum + size, 0)] as const]) {
  console.log(`${name}: ${(size / 2 ** 20).toFixed(2)} MiB gzipped`);
}

const site = await startSite();
const times: number[] = [];
for (let visit = 0; visit < VISITS; visit++) {
  const page = await site.newPage();
  // A new browser profile starts processes of its own, which are no part of a visit.
  await page.waitForTimeout(1000);
  await page.goto(site.address, { waitUntil: "commit" });
  const drawn = await page.waitForFunction(() => document.querySelector("#body-owners svg") && performance.now());
  times.push(Number(await drawn.jsonValue()));
  await page.context().close();
}
console.log(
  `first answer: ${times.sort((a, b) => a - b)[VISITS >> 1]?.toFixed()} ms, the median of ${VISITS} first visits`,
);

const page = await site.newPage({ viewport: { width: 1280, height: 720 } });
await page.goto(site.address);
await settle(page);
await page.screenshot({ path: join(ROOT, "docs/playground.png") });
await site.close();
