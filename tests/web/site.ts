// Serves the built site as the plainest host would, and opens it in Chromium. The tests run in `src/web`.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { delimiter, extname, join, resolve } from "node:path";
import { type BrowserContextOptions, chromium, type Page } from "playwright-core";

export const ROOT = resolve("../..");
export const SITE = join(ROOT, "target/playground");
export const NATIVE = process.env.OBJCRT ?? join(ROOT, "target/debug/objcrt");

export const DESKTOP: BrowserContextOptions = { viewport: { width: 1440, height: 900 } };
export const PHONE: BrowserContextOptions = { viewport: { width: 375, height: 700 }, hasTouch: true, isMobile: true };

const TYPES: Record<string, string> = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };

export interface Site {
  address: string;
  /** A page in a browser profile of its own. */
  newPage(options?: BrowserContextOptions): Promise<Page>;
  close(): Promise<void>;
}

export function siteFiles(): Map<string, Buffer> {
  return new Map(readdirSync(SITE).map((name) => [name, readFileSync(join(SITE, name))]));
}

export async function startSite(): Promise<Site> {
  const files = siteFiles();
  const server = createServer(({ url }, response) => {
    // The site lies in a folder, as it does on GitHub Pages.
    const name = url === "/objcrt/" ? "index.html" : (url ?? "").replace(/^\/objcrt\//, "");
    response.writeHead(files.has(name) ? 200 : 404, {
      "content-type": TYPES[extname(name)] ?? "application/octet-stream",
    });
    response.end(files.get(name) ?? "Not found");
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath.find(existsSync) });
  return {
    address: `http://127.0.0.1:${(server.address() as AddressInfo).port}/objcrt/`,
    newPage: (options = DESKTOP) => browser.newContext(options).then((context) => context.newPage()),
    close: async () => {
      await browser.close();
      server.close();
    },
  };
}

export async function settle(page: Page): Promise<void> {
  await page.locator("body[aria-busy=false]").waitFor({ timeout: 120_000 });
}
