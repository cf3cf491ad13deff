//! Counts the instructions of each workload in `growth.txt`, at its size and at ten times that.

use std::fs;
use std::path::Path;

use objcrt::front_end::teach::Player;
use objcrt::front_end::{Locale, Options, Panel, Source};
use tempfile::TempDir;

use crate::{Fallible, OBJCRT, instructions};

/// As a workload's first argument, this has the benchmark itself play the script.
pub const PLAY: &str = "play";

pub struct Workload {
    pub name: &'static str,
    size: &'static str,
    command: &'static str,
    pub counted: &'static str,
    template: &'static str,
}

pub fn workloads() -> impl Iterator<Item = Workload> {
    include_str!("growth.txt").split("\n== ").skip(1).map(|entry| {
        let (heading, template) = entry.split_once('\n').expect("a workload has a text");
        let [name, size, command, counted] = heading.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("`{heading}` does not have four parts");
        };
        Workload { name, size, command, counted, template }
    })
}

impl Workload {
    /// The smaller size, the instructions at both sizes, and their ratio.
    pub fn measure(&self) -> Fallible<[String; 4]> {
        let size: usize = self.size.parse()?;
        let (small, large) = (self.millions(size)?, self.millions(10 * size)?);
        Ok([size.to_string(), format!("{small:.0}"), format!("{large:.0}"), format!("{:.1}", large / small)])
    }

    fn millions(&self, size: usize) -> Fallible<f64> {
        let (folder, arguments) = (TempDir::new()?, self.command.split(' ').collect::<Vec<_>>());
        fs::write(folder.path().join(arguments[arguments.len() - 1]), self.text(size))?;
        let program = if arguments[0] == PLAY { std::env::current_exe()? } else { OBJCRT.into() };
        let must_fail = arguments.contains(&"--keep-going");
        Ok(instructions(&program, &arguments, folder.path(), must_fail)? as f64 / 1e6)
    }

    fn text(&self, size: usize) -> String {
        let part = |part: &str| match part.split_once(">>\n") {
            Some((repeated, rest)) => {
                (0..size).map(|index| repeated.replace("$I", &index.to_string())).collect::<String>() + rest
            }
            None => part.into(),
        };
        self.template.split("<<\n").map(part).collect::<String>().replace("$N", &size.to_string())
    }
}

/// Does what the playground's model does for each step. The model itself is built only for WebAssembly.
pub fn play(script: &Path) -> Fallible<()> {
    let mut player = Player::new(Source::decode(script, &fs::read(script)?), Options::default())?;
    while let Some(cue) = player.next_cue() {
        let before = player.session.panels(None);
        if player.run(&cue, &mut ()).went_wrong {
            return Err(format!("`{}` failed", cue.input).into());
        }
        let panels = player.session.panels(None);
        std::hint::black_box(Panel::ALL.map(|panel| panels.html(panel, Some(&before), Locale::English)));
    }
    Ok(())
}
