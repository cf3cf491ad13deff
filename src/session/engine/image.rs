//! A project that has been compiled once, and can be loaded into any number of new engines.

use rustc_hash::FxHashMap;

use super::{Engine, Failure, Scene, Silent, SourceFile};
use crate::code::{Unit, drop_overridden_weak_definitions};
use crate::compile::Compiler;
use crate::library::Library;
use crate::syntax::ast::Name;
use crate::syntax::{Diagnostic, Macros, SourceMap, Span};
use crate::vm::{Console, Machine, check_links};

pub struct Image {
    sources: SourceMap,
    compiler: Compiler,
    macros: Macros,
    units: Vec<Unit>,
}

/// A file that was left out of an image, by its index, with its errors.
pub type Rejection = (usize, Vec<Diagnostic>);

/// A folder of tests may hold several of Xcode's targets, each with a helper of the same name. The first file keeps it.
fn drop_second_definitions(units: &mut [Unit], files: &[SourceFile], required: usize) -> Vec<Rejection> {
    let (mut definers, mut rejected) = (FxHashMap::<Name, usize>::default(), Vec::new());
    for (index, unit) in units.iter_mut().enumerate() {
        let variables = unit.variables.iter().filter(|variable| !variable.tentative).map(|variable| &variable.symbol);
        let symbols = unit.functions.iter().map(|(symbol, _)| symbol).chain(variables).filter(|it| it.serial == 0);
        let names: Vec<Name> =
            unit.classes.iter().map(|it| &it.symbol).chain(symbols).map(|it| it.name.clone()).collect();
        match names.iter().find_map(|name| definers.get_key_value(name)).filter(|_| index >= required) {
            None => definers.extend(names.into_iter().map(|name| (name, index))),
            Some((name, first)) => {
                let message = format!("`{name}` is defined in both {} and {}", files[*first].name, files[index].name);
                let error =
                    Diagnostic::error(Span::default(), message).with_help("test each target's folder by itself");
                rejected.push((index, vec![error]));
                *unit = Unit::default();
            }
        }
    }
    rejected
}

impl Engine {
    /// The first `required` files must compile and link. Any other that does not is left out, and so is whatever needs it.
    pub fn build_image(
        &mut self,
        files: &[SourceFile],
        required: usize,
        console: &mut dyn Console,
    ) -> Result<(Image, Vec<Rejection>), Failure> {
        let (before, mut units, mut rejected) = (self.compiler.clone(), Vec::new(), Vec::new());
        for (index, file) in files.iter().enumerate() {
            match self.compile_file(file, &before, console) {
                Err(Failure::Rejected(errors)) if index >= required => {
                    rejected.push((index, errors));
                    units.push(Unit::default());
                }
                compiled => units.push(compiled?),
            }
        }
        units.extend(self.compile_xctest(&before, console)?);
        drop_overridden_weak_definitions(&mut units);
        rejected.extend(drop_second_definitions(&mut units[..files.len()], files, required));
        while let Err(errors) = check_links(&units, &Library) {
            let count = rejected.len();
            for (index, unit) in units.iter_mut().enumerate().take(files.len()).skip(required) {
                let own = errors.iter().filter(|error| unit.uses.iter().any(|(_, span)| *span == error.span));
                let own: Vec<Diagnostic> = own.cloned().collect();
                if !own.is_empty() {
                    rejected.push((index, own));
                    *unit = Unit::default();
                }
            }
            if rejected.len() == count {
                return Err(errors.into());
            }
        }
        rejected.sort_by_key(|(index, _)| *index);
        let (sources, compiler, macros) = (self.sources.clone(), self.compiler.clone(), self.macros.clone());
        Ok((Image { sources, compiler, macros, units }, rejected))
    }

    /// Empties a part of one of the library's tables. It runs no code, so it works after any failure.
    pub fn take_state<S: crate::vm::Table, T: Default>(&mut self, part: fn(&mut S) -> &mut T) -> T {
        let take = async |machine: &mut Machine<'_>, _: &Scene<'_>| Ok(std::mem::take(part(&mut machine.state())));
        self.drive(Span::default(), &mut Silent, take).unwrap_or_default()
    }

    /// Has the next program that this new engine builds be `image`, with no compiling.
    pub fn adopt(&mut self, image: &Image) {
        let arc = self.arc();
        (self.sources, self.compiler) = (image.sources.clone(), image.compiler.clone());
        (self.macros, self.adopted) = (image.macros.clone(), Some(image.units.clone()));
        self.set_arc(arc);
    }
}
