// The link formats, which later releases keep.

import assert from "node:assert/strict";
import { test } from "node:test";
import { deflateRawSync } from "node:zlib";
import { newWork, plainLink, readLink, shortLink, type Work } from "../../src/web/page/link.ts";

async function codeOf(fragment: string): Promise<string | undefined> {
  return (await readLink(fragment)).work?.code;
}

test("any text survives both forms", async () => {
  const pieces = ["&", "&step=1", "&embed", "%", "%41", "+", "#", "=", "\n", "名", "🐕", "a", " ", "(", '"', "```\n"];
  let seed = 7;
  const random = (below: number): number => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  const text = (): string => Array.from({ length: random(40) }, () => pieces[random(pieces.length)]).join("");
  for (let turn = 0; turn < 200; turn++) {
    const moves: Work["moves"] = [
      { do: "break", lines: [2, 5] },
      { do: "step", stride: "over" },
      { do: "enter", text: text() },
      { do: "step", stride: "into" },
    ];
    const work: Work = { ...newWork(text(), "program"), profile: "680-x86_64", runsFirst: false, moves };
    for (const fragment of [plainLink(work), await shortLink(work)]) {
      assert.match(fragment, /^[\w%=&.~-]*$/);
      assert.deepEqual((await readLink(`#${fragment}`)).work, work);
    }
  }
});

test("a loosely encoded link keeps its plus, its ampersands and its formats", async () => {
  assert.equal(await codeOf("#code=a+b%20&&%20&c==d&profile=951-arm64"), "a+b && &c==d");
  assert.equal(await codeOf('#code=NSLog(@"%@%20%E5%90%8D%s",x)'), 'NSLog(@"%@ 名%s",x)');
});

test("z holds the other fields, as raw DEFLATE in base64url", async () => {
  const packed = deflateRawSync("code=class%20A&input=isa%20A").toString("base64url");
  const link = await readLink(`#z=${packed}&embed&lang=zh`);
  assert.deepEqual([link.work?.code, link.work?.moves], ["class A", [{ do: "enter", text: "isa A" }]]);
  assert.deepEqual([link.work?.runsFirst, link.isEmbedded, link.language], [true, true, "zh"]);
});

test("a link that is cut short, or that unpacks to too much, is refused", async () => {
  const packed = (text: string): string => deflateRawSync(`code=${text}`).toString("base64url");
  await assert.rejects(readLink(`#z=${packed("class User { @property int age; }").slice(0, -8)}`));
  await assert.rejects(readLink(`#z=${packed("a".repeat(9 << 20))}`));
});
