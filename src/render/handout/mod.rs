//! A session as one HTML page that needs no network.
//!
//! Every slide is in the markup, so the page prints, and reads without JavaScript. The script only hides and shows.
//! The user's text is escaped, and never stands inside a script or a style.

mod gallery;

use gallery::{Gallery, Hanging};

use super::narration;
use super::pictures::{self, Panel};
use crate::inspect::Panels;
use crate::text::{Locale, escape};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub struct Handout {
    locale: Locale,
    /// The heading that the narration opens with.
    title: Option<String>,
    slides: Vec<Slide>,
    gallery: Gallery,
}

struct Slide {
    class: &'static str,
    narration: String,
    body: String,
    /// The runtime as the slide leaves it.
    pictures: Option<Hanging>,
}

/// Both texts are as a terminal would be sent them, in colour.
pub struct Exchange {
    pub input: String,
    pub output: String,
    /// The markup of what `graph` drew.
    pub pictures: Vec<String>,
    /// It is an expectation that was met.
    pub holds: bool,
}

/// An exercise. Its code is as a terminal would be sent it, in colour.
pub struct Task<'a> {
    pub hint: &'a [String],
    pub starter: String,
    pub goal: String,
    pub solution: String,
}

impl Handout {
    pub fn new(locale: Locale) -> Self {
        Self { locale, title: None, slides: Vec::new(), gallery: Gallery::new(locale) }
    }

    /// Starts a slide. If it `asks`, its first output waits for one more key.
    pub fn add(&mut self, narration: &[String], asks: bool, exchange: &Exchange) {
        self.start(if asks { "slide asks" } else { "slide" }, narration, exchange.html());
    }

    /// Adds to the last slide.
    pub fn extend(&mut self, exchange: &Exchange) {
        match self.slides.last_mut() {
            Some(slide) => slide.body += &exchange.html(),
            None => self.add(&[], false, exchange),
        }
    }

    pub fn add_exercise(&mut self, narration: &[String], task: &Task<'_>) {
        let label = |english, chinese| self.locale.pick(english, chinese);
        let folded = |summary, inside: String| match inside.is_empty() {
            true => inside,
            false => format!("<details><summary>{summary}</summary>\n{inside}</details>\n"),
        };
        let body = [
            format!("<p>{}</p>\n{}", label("Your code:", "你的代码："), block("input", &task.starter)),
            format!("<p>{}</p>\n", label("The goal, which runs after your code:", "目标，在你的代码之后运行：")),
            block("input", &task.goal),
            folded(label("Hint", "提示"), narration::html(task.hint)),
            folded(label("One solution", "一种解法"), block("input", &task.solution)),
            format!(
                "<p class=\"aside\">{}</p>\n",
                label(
                    "To have an answer marked, download the source and give it to <code>objcrt learn</code>.",
                    "想让答案得到批改，请下载源文件，交给 <code>objcrt learn</code>。"
                )
            ),
        ];
        self.start("slide", narration, body.concat());
    }

    /// Gives the last slide its pictures. With none `chosen`, one that has changed is put in front.
    pub fn illustrate(&mut self, panels: Panels, chosen: Option<Panel>) {
        if let Some(slide) = self.slides.last_mut() {
            slide.pictures = Some(self.gallery.hang(panels, chosen, slide.pictures.as_ref()));
        }
    }

    /// Ends with what is said after the last input.
    pub fn close(&mut self, narration: &[String]) {
        if !narration.is_empty() || self.slides.is_empty() {
            self.start("slide", narration, String::new());
        }
    }

    fn start(&mut self, class: &'static str, mut narration: &[String], body: String) {
        if self.slides.is_empty()
            && narration.first().is_some_and(|line| line.starts_with("# "))
            && let Some((_, heading)) = narration::headings(narration).into_iter().next()
        {
            (self.title, narration) = (Some(heading), &narration[1..]);
        }
        self.slides.push(Slide { class, narration: narration::html(narration), body, pictures: None });
    }

    /// `name` is that of the file whose text is `source`. It is the title, unless the narration opens with one.
    pub fn html(&self, name: &str, source: &str, profile: &str) -> String {
        let (locale, stem) = (self.locale, name.rsplit_once('.').map_or(name, |(stem, _)| stem));
        let tab = |panel: Panel| format!("<button type=\"button\">{}</button>", panel.title(locale));
        let mut placed = vec![false; self.gallery.len()];
        let slides: String = self.slides.iter().map(|slide| self.section(slide, &mut placed)).collect();
        let others = (0..placed.len()).filter(|&figure| !placed[figure]);
        format!(
            include_str!("page.html"),
            language = locale.pick("en", "zh-Hans"),
            title = plain(&escape(self.title.as_deref().unwrap_or(stem))),
            model =
                locale.pick(format!("objcrt's model of objc4, {profile}"), format!("objcrt 的 objc4 模型，{profile}")),
            version = env!("CARGO_PKG_VERSION"),
            slides = slides,
            tabs = Panel::ALL.map(tab).concat(),
            figures = others.map(|figure| self.gallery.figure(figure)).collect::<String>(),
            name = plain(&escape(name)),
            source = plain(source),
            source_label = locale.pick("Source", "源文件"),
            download = locale.pick("Download", "下载"),
            close = locale.pick("Close", "关闭"),
            runtime = locale.pick("The runtime at this step", "这一步的运行时"),
            step = locale.pick("Step", "步骤"),
            back = locale.pick("← Back", "← 后退"),
            next = locale.pick("Next →", "继续 →"),
            answer = locale.pick("Answer →", "答案 →"),
            style = [STYLE, pictures::STYLESHEET].concat(),
            script = SCRIPT,
        )
    }

    /// A picture stands in the first slide that puts it in front, which is where print shows it.
    fn section(&self, slide: &Slide, placed: &mut [bool]) -> String {
        let Slide { class, narration, body, pictures } = slide;
        let attributes = pictures.as_ref().map(Hanging::attributes).unwrap_or_default();
        let front = pictures.as_ref().map(Hanging::front).filter(|&it| !std::mem::replace(&mut placed[it], true));
        let figure = front.map(|figure| self.gallery.figure(figure)).unwrap_or_default();
        let narration =
            if narration.is_empty() { String::new() } else { format!("<div class=\"said\">{narration}</div>\n") };
        format!("<section class=\"{class}\"{attributes}>\n{narration}{body}{figure}</section>\n")
    }
}

impl Exchange {
    fn html(&self) -> String {
        let input = block(if self.holds { "input holds" } else { "input" }, &self.input);
        input + &block("output", &self.output) + &self.pictures.concat()
    }
}

/// A browser drops the newline that follows `<pre>`, so an empty first line of the text survives.
fn block(class: &str, painted: &str) -> String {
    if painted.is_empty() {
        return String::new();
    }
    let html =
        ansi_to_html::convert(painted.trim_end_matches('\n')).unwrap_or_else(|_| "(this text cannot be shown)".into());
    format!("<pre class=\"{class}\">\n{}</pre>\n", with_wide_characters_boxed(&html))
}

/// No browser's font makes a Chinese character exactly two columns wide, so each gets a box that is.
fn with_wide_characters_boxed(html: &str) -> String {
    use unicode_segmentation::UnicodeSegmentation;
    let boxed = |it: &str| if super::paint::width(it) == 2 { format!("<i>{it}</i>") } else { it.into() };
    let piece = |piece: &str| piece.graphemes(true).map(boxed).collect::<String>();
    // Markup is ASCII, and must not be joined to a mark that follows it.
    html.split_inclusive(|character: char| character.is_ascii())
        .map(|it| if it.is_ascii() { it.into() } else { piece(it) })
        .collect()
}

fn plain(text: &str) -> String {
    html_escape::encode_text(text).replace('\x1b', "&#27;")
}
