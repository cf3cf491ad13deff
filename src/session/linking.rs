//! `--with`: a project is compiled once, and linked into each test's new session.

use std::rc::Rc;

use super::engine::{Image, SourceFile};
use super::journal::Action;
use super::state::Recorder;
use super::{BuildFlags, Language, MacroFlags, Options, Outcome, Report, Session, Source};
use crate::report::Kind;

pub(super) struct Build {
    image: Image,
    files: Rc<[SourceFile]>,
    /// The compiler's.
    pub notes: Vec<Report>,
    /// The test files that were left out, by their index, with their errors.
    pub rejected: Vec<(usize, Vec<Report>)>,
}

/// The builds of one project that a thread has made, by all that a script's flags line can change about one.
#[derive(Default)]
pub struct Builds(Vec<(BuildKey, Result<Build, Vec<Report>>)>);

type BuildKey = (&'static str, MacroFlags, BuildFlags);

pub(super) fn foreign_refusal(source: &Source) -> Option<Report> {
    let Language::Foreign(language) = source.language() else { return None };
    Some(Report::new(Kind::Unmodelled, format!("objcrt does not model {language}: {}", source.name)))
}

impl Session {
    /// This session is good for nothing afterwards. A test file that has errors is left out, and `project` may have none.
    pub(super) fn build(&mut self, project: &[Source], tests: &[Source]) -> Result<Build, Vec<Report>> {
        let mut files = Vec::new();
        for source in project.iter().chain(tests) {
            foreign_refusal(source).map_or(Ok(()), |refusal| Err(vec![refusal]))?;
            let file = self.obey_flags(source).and_then(|()| self.source_file(source, self.options.arc));
            files.push(SourceFile { is_library: true, ..file.map_err(|error| vec![*error])? });
        }
        let mut unheard = ();
        let mut recorder = Recorder::new("", &mut unheard);
        let built = self.watched(|it| it.state.engine.build_image(&files, project.len(), &mut recorder));
        let (image, rejected) = built.map_err(|panic| vec![*panic])?.map_err(|it| self.state.report_failure(&it))?;
        let reports = |diagnostics: &[_]| diagnostics.iter().map(|it| self.state.report(it)).collect();
        let rejected = rejected.iter().map(|(index, errors)| (index - project.len(), reports(errors))).collect();
        Ok(Build { image, files: files.into(), notes: reports(&recorder.notes), rejected })
    }

    /// Loads `build` into this new session, which runs every `+load`. It cannot be undone.
    pub(super) fn link(&mut self, build: &Build) -> Outcome {
        let mut unheard = ();
        let mut recorder = Recorder::new("", &mut unheard);
        self.state.engine.adopt(&build.image);
        self.apply(Action::Program(build.files.clone()), &mut recorder);
        self.undo_points.clear();
        recorder.outcome
    }

    /// Links `project` into this new session, under the flags of the `test` that is about to run in it.
    #[doc(hidden)]
    pub fn link_project(
        &mut self,
        project: &[Source],
        test: &Source,
        builds: &mut Builds,
    ) -> Result<Outcome, Box<Report>> {
        self.obey_flags(test)?;
        let options = Options { profile: Some(self.profile()), ..self.options.clone() };
        let key = (self.profile().name, options.macros.clone(), options.build.clone());
        let index = builds.0.iter().position(|(own, _)| *own == key).unwrap_or(builds.0.len());
        if index == builds.0.len() {
            let files = Rc::new(crate::files::Files::clone(&self.journal.files));
            builds.0.push((key, Session::with_files(options, files)?.build(project, &[])));
        }
        let mut outcome = Outcome::default();
        match &builds.0[index].1 {
            Ok(build) => {
                outcome = self.link(build);
                outcome.diagnostics.splice(..0, build.notes.iter().cloned());
            }
            Err(errors) => outcome.fail(errors.iter().cloned()),
        }
        Ok(outcome)
    }
}
