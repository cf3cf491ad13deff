// Colours for scripts, Objective-C and the fences of a post. Each token has a `tok-` class, which page.css paints.

import { StreamLanguage, type StreamParser, syntaxHighlighting } from "@codemirror/language";
import { objectiveC } from "@codemirror/legacy-modes/mode/clike";
import { highlightCode, tagHighlighter, tags } from "@lezer/highlight";
import { make } from "./dom.ts";

/** The words that start a command. The model supplies them. */
export const commands = new Set(["class", "category"]);

const script: StreamParser<unknown> = {
  ...objectiveC,
  token(stream, state): string | null {
    if (stream.match(/^\/\/\/.*/)) return "docComment";
    if (stream.match(/^@"(\\.|[^"\\])*"/)) return "string";
    const startsLine = stream.sol();
    const style = objectiveC.token(stream, state);
    if (style === "comment" || style === "string") return style;
    if (startsLine && commands.has(stream.current()) && stream.match(/^( [^=]|$)/, false)) return "labelName";
    return /^[A-Z]\w*[a-z]/.test(stream.current()) ? "typeName" : style;
  },
};

interface PostState {
  code: unknown;
}

const post: StreamParser<PostState> = {
  startState: () => ({ code: null }),
  copyState: ({ code }) => ({ code: code && { ...code } }),
  token(stream, state): string | null {
    if (stream.sol() && stream.match(/^\s*(```|~~~).*/)) {
      state.code = state.code ? null : script.startState?.(4);
      return "comment";
    }
    if (state.code) return script.token(stream, state.code);
    stream.skipToEnd();
    return "docComment";
  },
};

const highlighter = tagHighlighter([
  { tag: [tags.keyword, tags.meta, tags.atom], class: "tok-keyword" },
  { tag: tags.labelName, class: "tok-command" },
  { tag: tags.typeName, class: "tok-type" },
  { tag: tags.number, class: "tok-number" },
  { tag: tags.string, class: "tok-string" },
  { tag: tags.comment, class: "tok-comment" },
  { tag: tags.docComment, class: "tok-prose" },
]);

export const scriptLanguage = StreamLanguage.define(script);
export const postLanguage = StreamLanguage.define(post);
export const highlighting = syntaxHighlighting(highlighter);

export function highlighted(code: string): DocumentFragment {
  const fragment = new DocumentFragment();
  const put = (text: string, classes: string): void => fragment.append(classes ? make("span", classes, text) : text);
  highlightCode(code, scriptLanguage.parser.parse(code), highlighter, put, () => fragment.append("\n"));
  return fragment;
}
