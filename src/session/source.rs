//! A text to run, with its name, and the flags on its first line.

use std::path::{Path, PathBuf};

use crate::runtime::Profile;

#[derive(Clone, Debug)]
pub struct Source {
    /// What diagnostics call it: a path, or `<stdin>`.
    pub name: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Commands and lenient Objective-C, as at the prompt.
    Script,
    /// One strict translation unit.
    ObjectiveC,
    Cpp,
    Markdown,
}

/// What a first line of `// objcrt: --no-arc --paste --profile NAME` asks for.
#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub no_arc: bool,
    /// The script is read as a paste, with guesses.
    pub paste: bool,
    pub profile: Option<&'static Profile>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into() }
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
            Some("mm" | "cpp" | "cc" | "cxx" | "hpp") => Language::Cpp,
            Some("md" | "markdown") => Language::Markdown,
            _ => Language::Script,
        }
    }

    /// Blank lines and a `#!` line may come before the flags.
    pub fn flags(&self) -> Result<Flags, String> {
        let first = self.text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with("#!"));
        let listed = first.and_then(|line| line.strip_prefix("//")?.trim_start().strip_prefix("objcrt:"));
        let mut words = listed.unwrap_or_default().split([' ', '\t', '=']).filter(|word| !word.is_empty());
        let mut flags = Flags::default();
        while let Some(word) = words.next() {
            match word {
                "--no-arc" => flags.no_arc = true,
                "--paste" => flags.paste = true,
                "--profile" => flags.profile = Some(profile_named(words.next().unwrap_or_default())?),
                _ => return Err(format!("`// objcrt:` takes --no-arc, --paste and --profile NAME, not `{word}`")),
            }
        }
        Ok(flags)
    }
}

pub fn profile_named(name: &str) -> Result<&'static Profile, String> {
    Profile::named(name)
        .ok_or_else(|| format!("there is no profile `{name}`: choose from {}", profile_names().join(", ")))
}

pub fn profile_names() -> Vec<&'static str> {
    Profile::ALL.iter().map(|profile| profile.name).collect()
}
