// The page, used as a student, a teacher and a post's author use it.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";
import { gzipSync } from "node:zlib";
import type { BrowserContextOptions, Page } from "playwright-core";
import { DESKTOP, NATIVE, PHONE, settle, siteFiles, startSite } from "./site.ts";

const site = await startSite();
const opened: Page[] = [];
/** Uncaught errors, and requests that leave the site. */
const faults: string[] = [];

after(() => site.close());
afterEach(async () => {
  for (const page of opened.splice(0)) await page.context().close();
  assert.deepEqual(faults.splice(0), []);
});

function code(...lines: string[]): string {
  return `#code=${encodeURIComponent(lines.join("\n"))}`;
}

async function start(fragment: string, options: BrowserContextOptions = DESKTOP): Promise<Page> {
  const page = await site.newPage(options);
  opened.push(page);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "request",
    (request) =>
      /^https?:/.test(request.url()) && !request.url().startsWith(site.address) && faults.push(request.url()),
  );
  await page.goto(site.address + fragment);
  return page;
}

async function visit(fragment: string, options?: BrowserContextOptions): Promise<Page> {
  const page = await start(fragment, options);
  await settle(page);
  return page;
}

async function press(page: Page, ...selectors: string[]): Promise<void> {
  for (const selector of selectors) {
    await page.click(selector);
    await settle(page);
  }
}

async function type(page: Page, input: string): Promise<void> {
  const before = await page.locator("#transcript .typed").count();
  await page.fill("#prompt .cm-content", input);
  await page.keyboard.press("Enter");
  await page.locator("#transcript .typed").nth(before).waitFor({ state: "attached" });
  await settle(page);
}

async function shows(page: Page, selector: string, text: string | RegExp): Promise<void> {
  await page.locator(selector, { hasText: text }).first().waitFor();
  await settle(page);
}

function textOf(page: Page, selector: string): Promise<string> {
  return page
    .locator(selector)
    .allTextContents()
    .then((texts) => texts.join("\n"));
}

test("the site is at most 3 MiB gzipped", () => {
  const size = [...siteFiles().values()].reduce((sum, bytes) => sum + gzipSync(bytes).length, 0);
  assert.ok(size <= 3 << 20, `${size} bytes`);
});

test("the first screen has run its example, and draws all four panels", async () => {
  const page = await visit("");
  await shows(page, "#transcript .stdout", "woof");
  await shows(page, "#panel-isa svg", "NSObject");
  await shows(page, "#panel-cache .changed", "bark");
  await shows(page, "#panel-assoc", "toy");
  await shows(page, "#panel-owners svg", "rex");
});

test("each example runs", async () => {
  const page = await visit("");
  const outputs = { "retain cycle": "onTap", Swizzling: "knock, knock" };
  for (const [title, output] of Object.entries(outputs)) {
    await press(page, "#show-open", `#example-list a:has-text("${title}")`);
    await shows(page, "#transcript :is(.stdout, .drawn)", output);
  }
});

test("the panels follow steps forwards and backwards", async () => {
  const page = await visit(`${code("o = [NSObject new]", "assoc set o badge [NSObject new]", "o = nil")}&step=1`);
  assert.doesNotMatch(await textOf(page, "#panel-assoc"), /badge/);
  await press(page, "#step");
  await shows(page, "#panel-assoc .changed", "badge");
  await press(page, "#step");
  await shows(page, "#panel-assoc .gone", "badge");
  await press(page, "#back");
  await shows(page, "#panel-assoc .changed", "badge");
  assert.doesNotMatch(await textOf(page, "#transcript"), /nil/);
});

test("a breakpoint in the gutter stops inside a method, with its locals", async () => {
  const method = ["- (int)grow:(int)years {", "int later = years + 7;", "return later;", "}"];
  const page = await visit(code("class Dog {", ...method, "}", "d = [Dog new]", "[d grow:3]", "isa d"));
  await press(page, ".cm-gutterElement:text-is('3')", ".cm-gutterElement:text-is('9'):visible", "#run");
  await shows(page, ".line-stopped", "int later");
  await shows(page, "#panel-frame .locals", /years\s*3/);
  await press(page, "#step");
  await shows(page, "#panel-frame .locals", /later\s*10/);
  await page.waitForURL(/break=.*step=4/);
  await page.reload();
  await shows(page, ".line-stopped", "return later");
  await press(page, "#back");
  await shows(page, ".line-stopped", "int later");
  await press(page, "#run");
  await shows(page, ".line-next", "isa d");
  await press(page, "#back", "#back", "#into");
  await shows(page, ".line-stopped", "int later");
});

test("a script that ends at its own stop waits there, and Continue is heard", async () => {
  const body = ["int legs = 4;", "__builtin_debugtrap();", 'printf("%d legs\\n", legs);'];
  const page = await visit(code("void count(void) {", ...body, "}", "count();"));
  await shows(page, "#panel-frame .locals", /legs\s*4/);
  await press(page, "#run");
  await shows(page, "#transcript .stdout", "4 legs");
});

test("a program is stepped line by line, and through the runtime's own steps", async () => {
  const page = await visit("");
  await press(page, "#show-open", "#example-list a:has-text('Swizzling')");
  await shows(page, "#transcript .stdout", "knock");
  await press(page, "#step", "#step");
  await shows(page, ".line-stopped", "[door open]");
  await press(page, "#runtime");
  await shows(page, "#panel-frame .reason", /open|cache/);
});

test("two threads are stepped in their lanes, and lose an update", async () => {
  const page = await visit("");
  await press(page, "#show-open", "#example-list a:has-text('Two threads')");
  await shows(page, ".line-stopped", "int seen");
  await press(page, "#step", ".lanes th:not(.current) button");
  for (let steps = 0; (await page.locator(".lanes td code", { hasText: "seen + 1" }).count()) < 2; steps++) {
    assert.ok(steps < 8);
    await press(page, "#into");
  }
  await press(page, "#run");
  await shows(page, "#transcript .drawn", "= 1");
});

test("an error is marked at its place, after wide characters too", async () => {
  const page = await visit(code("class User", 'NSLog(@"名🐕 %@", missing);'));
  assert.equal(await textOf(page, "#editor .cm-lintRange-error"), "missing");
});

test("the prompt completes, waits for the rest of an input, and recalls it", async () => {
  const page = await visit("");
  await page.click("#prompt .cm-content");
  await page.keyboard.type("[rex ba");
  await page.keyboard.press("Tab");
  await page.click(".cm-tooltip-autocomplete li:has-text('bark')");
  await page.keyboard.type("]\n");
  await shows(page, "#transcript .typed", "[rex bark]");
  await page.keyboard.type("class Cat {\n");
  await page.locator("#prompt .cm-line").nth(1).waitFor();
  await page.keyboard.type("}\n");
  await shows(page, "#panel-isa", "Cat");
  await page.keyboard.press("ArrowUp");
  await shows(page, "#prompt", "class Cat {");
});

test("a click inspects an object, and leaves no trace in the session", async () => {
  const page = await visit(code("class User { @public int age; }", "u = [User new]", "u->age = 30"));
  await press(page, "#panel-isa .instance[data-address]");
  await shows(page, "#inspector-body", /age.*30/);
  await press(page, "#inspector-views :text('owners')", "#inspector-close");
  await type(page, "undo");
  await type(page, "u->age");
  await shows(page, "#transcript .drawn", "$0 = 0");
});

test("the profile and the schedule change the answer", async () => {
  const race = "dispatch_apply(2, dispatch_get_global_queue(0, 0), ^(size_t i) { c.n++; });";
  const page = await visit(code('printf("BOOL is %s\\n", @encode(BOOL));'));
  await shows(page, "#transcript .stdout", "BOOL is B");
  await page.selectOption("#profile", "680-x86_64");
  await shows(page, "#transcript .stdout", "BOOL is c");
  const seeds = Array.from({ length: 40 }, (_, seed) => String(seed));
  const lines = ["class C { @property (atomic) int n; }", "c = [C new]", race, "c.n"];
  const lost = seeds.find((seed) =>
    spawnSync(NATIVE, ["--schedule", seed, "-e", lines.join("\n")]).stdout.includes("= 1"),
  );
  await page.goto(site.address + code(...lines));
  await shows(page, "#transcript .drawn", "= 2");
  await page.fill("#schedule", lost ?? "");
  await page.keyboard.press("Enter");
  await shows(page, "#transcript .drawn", "= 1");
});

test("a pasted snippet gets guesses, and a pasted post is read as one", async () => {
  const page = await visit("");
  const paste = async (text: string): Promise<void> => {
    await page.click("#editor .cm-content");
    await page.keyboard.press("ControlOrMeta+a");
    await page.locator("#editor .cm-content").evaluate((editor, pasted) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", pasted);
      editor.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
    }, text);
    await page.keyboard.press("ControlOrMeta+Enter");
  };
  await paste('Person *p = [Person new];\nNSLog(@"a %@", [p class]);');
  await shows(page, "#transcript .stdout", "a Person");
  await paste('# Title\n\nSome prose.\n\n```objc\nNSLog(@"from a fence");\n```\n');
  await shows(page, "#transcript .stdout", "from a fence");
});

test("Stop ends a loop that prints for ever, and keeps what came before", async () => {
  const page = await start(code("n = 41", 'for (;;) { n++; puts("again"); }'));
  await page.locator("#transcript .remark").waitFor();
  await press(page, "#stop");
  await type(page, "n + 1");
  await shows(page, "#transcript .drawn", "= 42");
});

test("a crash of the model costs neither the text nor the session", async () => {
  const page = await visit(code("// objcrt: --max-heap 8G", "n = 41", "for (;;) memset(malloc(1 << 26), 1, 1 << 26);"));
  await shows(page, "#transcript", /ran out of memory|limit reached/);
  await type(page, "n + 1");
  await shows(page, "#transcript .drawn", "= 42");
  await shows(page, "#editor", "malloc");
});

test("a chain of 10,000 objects is drawn, and freed", async () => {
  const loop = "for (int i = 0; i < 10000; i++) { Link *l = [Link new]; l.next = head; head = l; }";
  const page = await visit(
    code("int freed;", "class Link { @property id next; - (void)dealloc { freed++; } }", "Link *head;", loop),
  );
  const width = async (): Promise<number> =>
    (await page.locator("#panel-owners .canvas > svg").boundingBox())?.width ?? 0;
  const before = await width();
  await page.click("#panel-owners [data-hint=zoomIn]");
  assert.ok((await width()) > before);
  await type(page, "head = nil");
  await type(page, "freed");
  await shows(page, "#transcript .drawn", "= 10000");
});

test("whatever a link holds stays text", async () => {
  const markup = "<img src=x onerror=alert(1)><script>alert(1)</script>";
  const prose = `/// ${markup} [a](javascript:alert(1)) ![b](https://example.invalid/b.png)`;
  const script = code(
    prose,
    "o = [NSObject new]",
    `assoc set o k [@"${markup}" mutableCopy]`,
    `NSLog(@"${markup}");`,
    "graph assoc",
  );
  for (const mode of ["", "&mode=lesson"]) {
    const page = await visit(`${script}${mode}&input=${encodeURIComponent(markup)}`);
    await shows(page, "#transcript .stdout", markup);
    assert.equal(await page.locator("main :is(img:not(.cm-widgetBuffer), script, a[href^=javascript])").count(), 0);
  }
});

test("work survives a reload, another link and a second tab", async () => {
  const page = await visit("");
  await page.fill("#editor .cm-content", "mine = 41");
  await press(page, "#run");
  await type(page, "mine + 1");
  await page.waitForURL(/input=/);
  await page.reload();
  await shows(page, "#transcript .drawn", "= 42");
  const second = await page.context().newPage();
  await second.goto(site.address);
  await shows(second, "#editor", "mine = 41");
  await second.fill("#editor .cm-content", "second = 2");
  await second.waitForURL(/second/);
  await page.fill("#editor .cm-content", "first = 1");
  await page.goto(site.address + code("theirs = 0"));
  await shows(page, "#editor", "theirs");
  await press(page, "#show-open");
  assert.deepEqual((await page.locator("#draft-list code").allTextContents()).sort(), ["first = 1", "second = 2"]);
});

test("a shared link opens at the same step, and embeds in a post", async () => {
  const page = await visit("");
  await press(page, "#back", "#show-share");
  await page.locator("#share-dialog").waitFor();
  const [link, frame] = [await page.inputValue("#share-link"), await page.inputValue("#share-embed")];
  const reader = await visit(link.slice(site.address.length));
  assert.equal(await textOf(reader, "#transcript"), await textOf(page, "#transcript"));
  await reader.goto(`${site.address}post.html`);
  await reader.setContent(`<main style="width: 700px">${frame}</main>`);
  const embedded = reader.frameLocator("iframe");
  await embedded.locator("#transcript", { hasText: "sit" }).waitFor();
  await embedded.locator("#step").click();
  await embedded.locator("#transcript .stdout", { hasText: "woof" }).waitFor();
  assert.equal(await embedded.locator("#top").isVisible(), false);
});

test("a script and a program each download as a test that passes", async (context) => {
  const folder = mkdtempSync(join(tmpdir(), "objcrt-"));
  context.after(() => rmSync(folder, { recursive: true }));
  for (const fragment of ["", `${code("#include <stdio.h>", 'int main(void) { puts("hi"); }')}&as=program`]) {
    const page = await visit(fragment);
    await type(page, "6 * 7");
    const [download] = await Promise.all([page.waitForEvent("download"), press(page, "#show-share", "#download-test")]);
    const path = join(folder, download.suggestedFilename());
    await download.saveAs(path);
    const { status, stdout } = spawnSync(NATIVE, ["test", path], { encoding: "utf8" });
    assert.equal(status, 0, stdout);
  }
});

test("a lesson asks before it answers, and ends with an exercise that is marked", async () => {
  const page = await visit("#lesson=cache");
  while (!(await page.locator(".posed").isVisible())) await press(page, "#advance");
  assert.doesNotMatch(await textOf(page, "#transcript .stdout"), /1 of 4/);
  await press(page, "#advance");
  await shows(page, "#transcript .stdout", "1 of 4");
  while (!(await page.locator(".onward .primary").isVisible())) await press(page, "#advance");
  await page.click(".onward .primary");
  await page.locator(".task").waitFor();
  await press(page, "#check");
  await shows(page, "#verdict .failed", "Not yet");
  await page.fill("#editor .cm-content", await textOf(page, ".task .solution"));
  await press(page, "#check");
  await shows(page, "#verdict .passed", "goal holds");
});

test("the labels and the narration come in Chinese", async () => {
  const page = await visit("#lesson=isa", { ...DESKTOP, locale: "zh-CN" });
  await shows(page, "#show-lessons", "课程");
  await shows(page, "#transcript .narration", /\p{Script=Han}/u);
});

test("a phone shows one panel at a time, and nothing spills off its screen", async () => {
  const page = await visit("", PHONE);
  await page.tap(".tab-assoc");
  await shows(page, "#panel-assoc", "toy");
  assert.equal(await page.locator("#panel-isa").isVisible(), false);
  await type(page, "6 * 7");
  await shows(page, "#transcript .drawn", "= 42");
  const edges = await page
    .locator("#top button, #controls > *")
    .evaluateAll((all) => all.map((it) => it.getBoundingClientRect().right));
  assert.ok(Math.max(...edges) <= (PHONE.viewport?.width ?? 0));
});

test("the keyboard alone passes the editor and the prompt, and inspects an object", async () => {
  const page = await visit("");
  for (let presses = 0; (await page.locator("#panels [data-address]:focus").count()) === 0; presses++) {
    assert.ok(presses < 60);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
  await shows(page, "#inspector-title", "Dog");
  await page.keyboard.press("Escape");
  await page.keyboard.press("Shift+F10");
  await page.locator("#transcript .stdout").waitFor({ state: "detached" });
});
