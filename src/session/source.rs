//! A text to run, with its name, and the flags on its first line.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{BuildFlags, Listener, MacroFlags, Report};
use crate::files::project::Glob;
use crate::paste::html;
use crate::report::Kind;
use crate::runtime::Profile;

#[derive(Clone, Debug)]
pub struct Source {
    /// What diagnostics call it: a path, or `<stdin>`.
    pub name: String,
    pub text: String,
    /// The number of its first line, which is 1 unless it is a part of a file.
    pub first_line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Commands and lenient Objective-C, as at the prompt.
    Script,
    /// One strict translation unit.
    ObjectiveC,
    /// Not modelled, and refused by this name.
    Foreign(&'static str),
    Markdown,
}

/// What a first line of `// objcrt: --no-arc --paste --profile NAME` asks for.
#[derive(Clone, Default)]
pub struct Flags {
    pub no_arc: bool,
    /// The script is read as a paste, with guesses.
    pub paste: bool,
    pub profile: Option<&'static Profile>,
    pub max_call_depth: Option<usize>,
    pub max_heap: Option<u64>,
    pub schedule: Option<u64>,
    pub macros: MacroFlags,
    /// Each `-I`. Like the prefix header, it starts from the source's own folder.
    pub include: Vec<PathBuf>,
    pub build: BuildFlags,
    pub run_for: Option<Duration>,
}

impl Flags {
    /// The folders whose headers and sources it lets the compiler read.
    pub fn code_folders(&self) -> impl Iterator<Item = PathBuf> {
        let of_prefix = self.build.prefix_header.as_deref().and_then(Path::parent);
        self.include.iter().cloned().chain(of_prefix.map(Path::to_owned))
    }
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), first_line: 1 }
    }

    pub fn decode(path: &Path, bytes: &[u8]) -> Self {
        Self::new(path.display().to_string(), crate::files::text::decode(bytes))
    }

    /// The folder whose files this source may read.
    pub fn folder(&self) -> PathBuf {
        Path::new(&self.name).parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new(".")).into()
    }

    pub fn language(&self) -> Language {
        let extension = Path::new(&self.name).extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("m" | "h" | "c") => Language::ObjectiveC,
            Some("mm" | "cpp" | "cc" | "cxx" | "hpp") => Language::Foreign("C++"),
            Some("swift") => Language::Foreign("Swift"),
            Some("md" | "markdown") => Language::Markdown,
            _ => Language::Script,
        }
    }

    /// Whether it was typed or pasted at a prompt.
    pub fn is_entered(&self) -> bool {
        self.name.starts_with("<input")
    }

    /// Whether its flags line says that it is a paste.
    pub fn is_paste(&self) -> bool {
        self.flags().is_ok_and(|flags| flags.paste)
    }

    /// As code, if it is a paste of a page's HTML. Text that is piped in is most often the clipboard.
    pub fn without_html(&self, listener: &mut dyn Listener) -> Self {
        let is_pasted = self.name.starts_with('<') || self.is_paste() || self.language() == Language::Markdown;
        let Some(code) = is_pasted.then(|| html::as_code(&self.text)).flatten() else { return self.clone() };
        listener.note(&Report::new(Kind::Note, format!("{}: read HTML's tags and entities as code", self.name)));
        Self { first_line: self.first_line, ..Self::new(&self.name, code) }
    }

    /// Blank lines and a `#!` line may come before the flags.
    pub fn flags(&self) -> Result<Flags, String> {
        let first = self.text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with("#!"));
        let listed = first.and_then(|line| line.strip_prefix("//")?.trim_start().strip_prefix("objcrt:"));
        let words =
            shlex::split(listed.unwrap_or_default()).ok_or("a quote on the `// objcrt:` line is never closed")?;
        let mut words = words.iter().flat_map(|word| flag_and_value(word)).filter(|word| !word.is_empty());
        let mut flags = Flags::default();
        while let Some(word) = words.next() {
            match word {
                "--no-arc" => flags.no_arc = true,
                "-D" => flags.macros.define(words.next().unwrap_or_default())?,
                "-U" => flags.macros.undefine(words.next().unwrap_or_default())?,
                "-I" => flags.include.push(self.folder().join(words.next().ok_or("-I takes a folder")?)),
                "--no-arc-for" => {
                    flags.build.no_arc_for.push(Glob::new(words.next().ok_or("--no-arc-for takes a glob")?)?)
                }
                "--prefix-header" => {
                    let header = words.next().ok_or("--prefix-header takes a file")?;
                    flags.build.prefix_header = Some(self.folder().join(header));
                }
                "-fobjc-arc-exceptions" => flags.build.arc_exceptions = true,
                "--for" => flags.run_for = Some(seconds(words.next().unwrap_or_default())?),
                "--paste" => flags.paste = true,
                "--profile" => flags.profile = Some(profile_named(words.next().unwrap_or_default())?),
                "--schedule" => {
                    let seed = words.next().and_then(|seed| seed.parse().ok());
                    flags.schedule = Some(seed.ok_or("--schedule takes a seed, which is a whole number")?);
                }
                "--max-heap" => flags.max_heap = Some(size(words.next().unwrap_or_default())?),
                "--max-call-depth" => {
                    let calls = words.next().and_then(|calls| calls.parse::<std::num::NonZeroU32>().ok());
                    flags.max_call_depth =
                        Some(calls.ok_or("--max-call-depth takes a number of calls")?.get() as usize);
                }
                _ => {
                    let known = "--no-arc, --paste, --profile NAME, -D, -U, -I DIR, --no-arc-for GLOB, \
                                 --prefix-header FILE, -fobjc-arc-exceptions, --for SECONDS, --schedule SEED, \
                                 --max-call-depth CALLS and --max-heap SIZE";
                    return Err(format!("`// objcrt:` takes {known}, not `{word}`"));
                }
            }
        }
        Ok(flags)
    }
}

/// A number of bytes, such as `64M`.
pub fn size(text: &str) -> Result<u64, String> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let shift = match text[digits.len()..].to_lowercase().trim_end_matches('b').trim_end_matches('i') {
        "" => Some(0),
        "k" => Some(10),
        "m" => Some(20),
        "g" => Some(30),
        _ => None,
    };
    let bytes = digits.trim().parse::<u64>().ok().zip(shift).and_then(|(count, shift)| count.checked_mul(1 << shift));
    bytes
        .filter(|bytes| *bytes > 0)
        .ok_or_else(|| "expected a whole number of bytes, with K, M or G if you like".into())
}

/// A time, such as `2.5` or `10s`.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim_end_matches('s').parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|time| !time.is_zero()).ok_or("expected a number of seconds, more than 0")
}

/// Parts `--profile=NAME` and `-DNAME`. Any other word comes back whole, with an empty value.
fn flag_and_value(word: &str) -> [&str; 2] {
    match word.split_once('=') {
        Some((flag, value)) if flag.starts_with("--") => [flag, value],
        _ if ["-D", "-U", "-I"].iter().any(|flag| word.starts_with(flag)) => word.split_at(2).into(),
        _ => [word, ""],
    }
}

pub fn profile_named(name: &str) -> Result<&'static Profile, String> {
    Profile::named(name)
        .ok_or_else(|| format!("there is no profile `{name}`: choose from {}", profile_names().join(", ")))
}

pub fn profile_names() -> Vec<&'static str> {
    Profile::ALL.iter().map(|profile| profile.name).collect()
}
