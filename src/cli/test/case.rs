//! Finds the tests under some paths. Their order depends only on the paths and the names of files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use walkdir::WalkDir;

use crate::cli::files::read_bytes;
use crate::front_end::check::{first_expectation, first_profile_chosen};
use crate::front_end::xctest::TestCase;
use crate::front_end::{Language, Profile, Report, Source, markdown};

const SCRIPT_EXTENSION: &str = "objcrt";

/// What gets one verdict.
#[derive(Clone)]
pub struct Case {
    pub path: PathBuf,
    /// Where its first fence starts, in a Markdown file, or where its method does.
    pub line: Option<usize>,
    /// `None` leaves the choice to the file.
    pub profile: Option<&'static Profile>,
    pub code: Code,
    /// The whole file as it was read, and which of the tests in it this is.
    pub bytes: Arc<[u8]>,
    pub position: usize,
}

#[derive(Clone)]
pub enum Code {
    /// A script, or a fence and those that continue it. Lines are numbered as in the file.
    Scripts(Vec<Source>),
    /// A `.m` file, with its expectations in the files beside it.
    Program(Source),
    /// An XCTest method.
    Method(Box<TestCase>),
    /// Why it cannot be read, or would never be checked.
    Invalid(String),
}

impl Case {
    pub fn new(file: &Path, line: Option<usize>, code: Code) -> Self {
        Self { path: file.into(), line, profile: None, code, bytes: Arc::default(), position: 0 }
    }

    /// The tests that its file would hold, if these were its bytes.
    pub fn siblings_in(&self, bytes: &[u8]) -> Vec<Self> {
        cases_of(&self.path, bytes)
    }

    /// With `/` between folders on every system, so that reports and filters carry over.
    pub fn file(&self) -> String {
        self.path.display().to_string().replace(std::path::MAIN_SEPARATOR, "/")
    }

    pub fn method(&self) -> Option<&TestCase> {
        if let Code::Method(method) = &self.code { Some(method) } else { None }
    }

    pub fn name(&self) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let name = match self.method() {
            None => format!("{}{line}", self.file()),
            Some(it) if it.class.is_empty() => self.file(),
            Some(it) if it.method.is_empty() => it.class.clone(),
            Some(it) => format!("-[{} {}]", it.class, it.method),
        };
        self.under_profile(&name)
    }

    pub fn under_profile(&self, name: &str) -> String {
        self.profile.map_or_else(|| name.into(), |profile| format!("{name} [{}]", profile.name))
    }

    /// Its name, and where it is if the name does not say.
    pub fn title(&self) -> String {
        match self.method().filter(|it| !it.class.is_empty()) {
            Some(method) => format!("{} ({}:{})", self.name(), self.file(), method.line),
            None => self.name(),
        }
    }

    /// A method also goes by its file, and by Xcode's `Class/method`. What stands for unknown cases may hide any.
    pub fn matches(&self, filter: &str) -> bool {
        let is_method = |it: &TestCase| {
            it.method.is_empty()
                || ["/", "."].iter().any(|mark| [&it.class, *mark, &it.method].concat().contains(filter))
        };
        self.title().contains(filter) || self.method().is_some_and(is_method)
    }

    /// The profile that the code's own flags line asks for.
    pub fn pinned_profile(&self) -> Option<&'static Profile> {
        let source = match &self.code {
            Code::Scripts(sources) => sources.first()?,
            Code::Program(source) => source,
            Code::Method(_) | Code::Invalid(_) => return None,
        };
        source.flags().ok()?.profile
    }

    /// The profile that a script changes to with `profile NAME`, before it has checked anything.
    fn chosen_profile(&self) -> Option<&'static Profile> {
        let Code::Scripts(sources) = &self.code else { return None };
        first_profile_chosen(&sources.first()?.text)
    }

    pub fn effective_profile(&self) -> &'static Profile {
        self.chosen_profile().or(self.profile).or(self.pinned_profile()).unwrap_or(Profile::DEFAULT)
    }

    /// Code that names a profile is about that one, and is not run under the others.
    pub fn under_every_profile(self) -> Vec<Self> {
        let named = self.pinned_profile().or(self.chosen_profile());
        let profiles = named.map_or_else(|| Profile::ALL.to_vec(), |pinned| vec![pinned]);
        profiles.into_iter().map(|profile| Self { profile: Some(profile), ..self.clone() }).collect()
    }
}

/// A file that is named must be a test, or be about to be blessed into one. A folder may hold anything.
pub fn discover(paths: &[PathBuf], is_blessing: bool) -> Result<Vec<Case>, Box<Report>> {
    let (mut cases, mut seen) = (Vec::new(), FxHashSet::default());
    for path in paths {
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path())) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let link = broken_link(&error).ok_or_else(|| cannot_search(path, &error))?;
                    cases.extend(is_named_as_a_test(link).then(|| cases_in(link)).into_iter().flatten());
                    continue;
                }
            };
            let file = entry.path().strip_prefix(".").unwrap_or(entry.path());
            if entry.file_type().is_dir() || !seen.insert(file.canonicalize().unwrap_or_else(|_| file.into())) {
                continue;
            }
            let is_named = entry.depth() == 0;
            match language_of(file) {
                Some(Language::ObjectiveC) if !is_named && !has_expectations(file) => {}
                Some(Language::ObjectiveC) if !is_blessing && !has_expectations(file) => {
                    return Err(no_expectations(file));
                }
                Some(_) => cases.extend(cases_in(file)),
                None if is_named => return Err(not_a_test(file)),
                None => cases.extend(orphan(file)),
            }
        }
    }
    Ok(cases)
}

/// A link that a search came upon, and that leads nowhere or back into the search.
fn broken_link(error: &walkdir::Error) -> Option<&Path> {
    let link = error.path().filter(|path| error.depth() > 0 && path.is_symlink())?;
    (!link.exists() || error.loop_ancestor().is_some()).then(|| link.strip_prefix(".").unwrap_or(link))
}

/// Such a link fails alone, rather than pass unseen.
fn is_named_as_a_test(link: &Path) -> bool {
    match language_of(link).filter(|_| !is_hidden(link)) {
        Some(Language::Script) => true,
        Some(Language::ObjectiveC) => has_expectations(link),
        _ => false,
    }
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn language_of(file: &Path) -> Option<Language> {
    match file.extension()?.to_ascii_lowercase().to_str()? {
        SCRIPT_EXTENSION => Some(Language::Script),
        "m" => Some(Language::ObjectiveC),
        "md" | "markdown" => Some(Language::Markdown),
        _ => None,
    }
}

pub fn has_expectations(program: &Path) -> bool {
    ["out", "err"].iter().any(|extension| program.with_extension(extension).symlink_metadata().is_ok())
}

/// A failing test for an `.out` or `.err` file that no program would be checked against.
fn orphan(file: &Path) -> Option<Case> {
    let extension = file.extension().filter(|extension| *extension == "out" || *extension == "err")?;
    let name = file.with_extension("");
    let is_for_profile = extension == "out" && name.extension().and_then(|it| Profile::named(it.to_str()?)).is_some();
    let program = if is_for_profile { name.with_extension("m") } else { file.with_extension("m") };
    let why = match program.exists() {
        true if has_expectations(&program) => return None,
        true => format!("write {} too, or no profile is tested", program.with_extension("out").display()),
        // A C compiler gives this name to what it builds.
        false if file.ends_with("a.out") && std::fs::read(file).is_ok_and(|bytes| bytes.contains(&0)) => return None,
        false => format!("only a .m file is checked against one, and there is no {}", program.display()),
    };
    let code = Code::Invalid(format!("this file is never checked: {why}"));
    Some(Case::new(file, None, code))
}

/// A failing test for a fence that has expectations, and would be passed over.
fn mistagged(file: &Path, fence: &markdown::Fence) -> Option<Case> {
    let is_near_miss = strsim::damerau_levenshtein(&fence.language, SCRIPT_EXTENSION) <= 2;
    let line = first_expectation(&fence.code).filter(|_| is_near_miss || fence.is_objective_c())?;
    let why =
        format!("the expectation on line {} is never checked: open its fence with ```objcrt", fence.line + line - 1);
    Some(Case::new(file, Some(fence.line), Code::Invalid(why)))
}

fn cases_in(file: &Path) -> Vec<Case> {
    match read_bytes(file) {
        Ok(bytes) => cases_of(file, &bytes),
        Err(error) => vec![Case::new(file, None, Code::Invalid(error.to_string()))],
    }
}

fn cases_of(file: &Path, bytes: &[u8]) -> Vec<Case> {
    let (source, bytes) = (Source::decode(file, bytes), Arc::<[u8]>::from(bytes));
    let case = |line, code| Case::new(file, line, code);
    let cases = match source.language() {
        Language::ObjectiveC => vec![case(None, Code::Program(source))],
        Language::Markdown => {
            let (fences, others): (Vec<_>, Vec<_>) =
                markdown::fences(&source).into_iter().partition(|fence| fence.language == SCRIPT_EXTENSION);
            let session = |fences: &[markdown::Fence]| {
                let sources = fences.iter().map(|fence| fence.source(&source.name)).collect();
                case(fences.first().map(|fence| fence.line), Code::Scripts(sources))
            };
            let mut cases: Vec<Case> = fences.chunk_by(|_, next| next.is_continued).map(session).collect();
            cases.extend(others.iter().filter_map(|fence| mistagged(file, fence)));
            cases.sort_by_key(|case| case.line);
            cases
        }
        _ => vec![case(None, Code::Scripts(vec![source]))],
    };
    cases.into_iter().enumerate().map(|(position, case)| Case { bytes: bytes.clone(), position, ..case }).collect()
}

fn cannot_search(root: &Path, error: &walkdir::Error) -> Box<Report> {
    let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
    Report::error(format!("cannot read {}: {cause}", error.path().unwrap_or(root).display())).into()
}

fn no_expectations(program: &Path) -> Box<Report> {
    let message =
        format!("{} has no {} to be checked against", program.display(), program.with_extension("out").display());
    Report::error(message).with_help("--bless writes one from what the program prints").into()
}

fn not_a_test(file: &Path) -> Box<Report> {
    Report::error(format!("{} is not a test", file.display())).with_help(WHAT_A_TEST_IS).into()
}

pub const WHAT_A_TEST_IS: &str =
    "a test is an .objcrt file, an .m file with an .out beside it, an objcrt fence in Markdown, or an XCTest method";
