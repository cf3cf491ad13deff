// The page's words, in English and in Simplified Chinese. A model made the translation.

import type { Locale } from "./protocol.ts";

const LABELS = {
  tagline: ["See inside the Objective-C runtime", "看见 Objective-C 运行时的内部"],
  lessons: ["Lessons", "课程"],
  open: ["Open", "打开"],
  share: ["Share", "分享"],
  settings: ["Settings", "设置"],
  fullPage: ["Open in the playground ↗", "在完整页面中打开 ↗"],
  close: ["Close", "关闭"],

  run: ["Run", "运行"],
  continue: ["Continue", "继续"],
  stop: ["Stop", "停止"],
  restart: ["Go to the start", "回到开头"],
  back: ["Back", "后退"],
  step: ["Step", "单步"],
  into: ["Into", "进入"],
  intoHint: ["Step into a call", "进入调用"],
  out: ["Out", "跳出"],
  runtime: ["Runtime step", "运行时单步"],
  runtimeHint: [
    "Go to the runtime's own next step: a cache probe, a search, a stage of dealloc",
    "走到运行时自己的下一步：查缓存、查方法列表、dealloc 的各个阶段",
  ],
  reverse: ["Previous stop", "上一个停止点"],
  position: ["Place in the run", "运行进度"],
  next: ["Next", "下一步"],
  skip: ["Skip the exercise", "跳过练习"],
  reveal: ["Show the answer", "显示答案"],
  present: ["Present", "演示"],
  presentHint: ["Show the narration, one passage at a time", "逐段显示讲解"],
  edit: ["Source", "源码"],

  editor: ["Code. F9 sets a breakpoint.", "代码。按 F9 设置断点。"],
  prompt: ["Prompt", "提示符"],
  promptHint: ["Type Objective-C or a command, such as help", "输入 Objective-C 或命令，例如 help"],
  kind: ["Read as", "解析方式"],
  script: ["Script", "脚本"],
  program: ["Program (.m)", "程序 (.m)"],
  post: ["Post (.md)", "文章 (.md)"],
  profile: ["Profile", "运行时"],
  schedule: ["Schedule", "调度"],
  scheduleHint: ["The seed by which threads take turns", "决定线程如何轮流执行的种子"],
  resize: ["Resize", "调整大小"],

  output: ["Output", "输出"],
  all: ["All", "全部"],
  isa: ["isa", "isa"],
  cache: ["Cache", "方法缓存"],
  assoc: ["Associations", "关联对象"],
  owners: ["Ownership", "持有关系"],
  frame: ["Locals", "局部变量"],
  threads: ["Threads", "线程"],
  zoomIn: ["Zoom in", "放大"],
  zoomOut: ["Zoom out", "缩小"],
  fit: ["Show the whole picture", "显示整张图"],
  calls: ["Calls", "调用栈"],
  noLocals: ["No locals here.", "这里没有局部变量。"],
  mainThread: ["main", "主线程"],
  thread: ["thread", "线程"],
  selectThread: ["Step this thread", "单步执行此线程"],

  cut: ["The rest of this output is left out.", "其余输出已省略。"],
  stopped: ["Stopped. That input was undone.", "已停止，该输入已撤销。"],
  crashed: [
    "The model ran out of memory or stack, or met a bug of its own. That input was undone, and your text is safe.",
    "模型耗尽了内存或栈，或遇到了自身的缺陷。该输入已撤销，你的文本没有丢失。",
  ],
  badLink: ["This link is damaged or cut short, so it could not be opened.", "链接已损坏或不完整，无法打开。"],
  noLesson: ["There is no such lesson:", "没有这门课程："],
  noExercise: ["This script has no such exercise.", "此脚本没有这道练习。"],
  unsaved: [
    "The browser would not store your work. It is still in the address bar.",
    "浏览器无法保存你的内容，但它仍在地址栏中。",
  ],
  notText: ["That file is not UTF-8 or UTF-16 text.", "该文件不是 UTF-8 或 UTF-16 文本。"],

  exercise: ["Exercise", "练习"],
  startExercise: ["Start the exercise", "开始练习"],
  goal: ["Check runs your code, and then this goal:", "“检查”会先运行你的代码，再运行这个目标："],
  check: ["Check", "检查"],
  hint: ["Hint", "提示"],
  solution: ["Solution", "参考答案"],
  passed: ["✓ The goal holds. Well done.", "✓ 目标达成，做得好。"],
  notYet: ["✗ Not yet. The output says why.", "✗ 还没有达成，原因见输出。"],
  nextLesson: ["Next lesson:", "下一课："],
  toLesson: ["Back to the lesson", "返回课程"],
  lessonsIntro: ["Each takes about five minutes, and ends with an exercise.", "每课约五分钟，最后有一道练习。"],

  blank: ["New script", "新建脚本"],
  file: ["Open a file…", "打开文件…"],
  examples: ["Examples", "示例"],
  yourWork: ["Your work", "你的内容"],
  noWork: ["Whatever you write is kept here, in this browser.", "你写的内容会保存在这个浏览器中，并列在这里。"],
  delete: ["Delete", "删除"],
  confirmDelete: ["Delete this for good?", "确定永久删除吗？"],
  welcome: ["An object, its cache and its associations", "对象、方法缓存与关联对象"],
  cycle: ["A retain cycle through a block", "block 造成的循环引用"],
  swizzle: ["Swizzling, as a .m program", "方法交换（.m 程序）"],
  race: ["Two threads: step each by hand, and lose an update", "两个线程：手动交替单步，制造一次丢失更新"],

  link: ["Link", "链接"],
  linkHint: [
    "The link holds the code and your place in the run. Nothing is uploaded.",
    "链接中包含代码和运行到的位置，不会上传任何内容。",
  ],
  embed: ["Embed in a post", "嵌入文章"],
  copy: ["Copy", "复制"],
  copied: ["Copied", "已复制"],
  downloadTest: ["Download as a test", "下载为测试"],
  downloadCode: ["Download the code", "下载代码"],

  language: ["Language", "语言"],
  theme: ["Theme", "主题"],
  auto: ["As the system", "跟随系统"],
  light: ["Light", "浅色"],
  dark: ["Dark", "深色"],
  textSize: ["Text size", "文字大小"],
  normal: ["Normal", "标准"],
  large: ["Large", "大"],
  projector: ["Projector", "投影仪"],
  keys: ["Keys", "快捷键"],
  breakpoint: ["Breakpoint, or click a line number", "断点，也可点击行号"],
  complete: ["Complete; Tab at the prompt", "补全；提示符处按 Tab"],
  translation: ["A model made the Chinese translation.", "中文由模型翻译。运行时的输出仍为英文。"],
} satisfies Record<string, [english: string, chinese: string]>;

export type Label = keyof typeof LABELS;

let column: 0 | 1 = 0;

export function label(name: Label): string {
  return LABELS[name][column];
}

/** Rewrites each element that names a label: its text by `data-label`, and its tooltip by `data-hint`. */
export function relabel(locale: Locale): void {
  column = locale === "zh" ? 1 : 0;
  document.documentElement.lang = locale === "zh" ? "zh-Hans" : "en";
  for (const element of document.querySelectorAll<HTMLElement>("[data-label], [data-hint]")) {
    const { label: text, hint, key } = element.dataset as { label?: Label; hint?: Label; key?: string };
    if (text) element.textContent = label(text);
    if (hint) element.title = key ? `${label(hint)} (${key})` : label(hint);
    if (hint && !/\p{L}/u.test(element.textContent)) element.ariaLabel = label(hint);
  }
}
