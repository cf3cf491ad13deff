//! What no script can show: that replay is exact, and that the session outlives a panic.

use super::{Listener, Options, Outcome, Session};
use crate::render::diagnostic::Kind;

fn output(session: &mut Session, text: &str) -> String {
    session.run(text).iter().map(Outcome::output).collect()
}

#[test]
fn undo_leaves_exactly_what_the_remaining_inputs_make() {
    const SET_UP: &str = "class User { @property id pal; }\n#define N 0\nu = [User new]\nv = [User new]";
    const LOOK: &str = "cache User\nassoc\nobjects\nvars\nmethods User\nweak\narc\nN\n[NSObject new]";
    const INPUTS: &[&str] = &[
        "u = [User new]",
        "u.pal = v",
        "assoc set v key u assign",
        "dealloc --force v",
        "u.description",
        "[u fly]",
        "#define N 7",
        "arc off",
        "__weak id w = u;\nw",
        "category User (More) { @property int age; }",
        "class User { @property id pal; long wider; }",
        "profile 680-x86_64",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let start = || {
        let mut session = Session::new(Options::default()).unwrap();
        session.run(SET_UP);
        session
    };
    for _ in 0..20 {
        let (mut undoing, mut straight) = (start(), start());
        for _ in 0..8 {
            let input = INPUTS[random.usize(..INPUTS.len())];
            let depth = undoing.undo_points.len();
            undoing.run(input);
            if random.bool() && undoing.undo_points.len() > depth {
                assert!(undoing.run("undo")[0].succeeded());
            } else {
                straight.run(input);
            }
            // Views name inputs by number, so the two must count alike.
            straight.entered = undoing.entered;
        }
        assert_eq!(output(&mut undoing, LOOK), output(&mut straight, LOOK));
    }
}

#[test]
fn a_panic_is_reported_and_undone_and_the_inputs_can_be_saved() {
    struct Panicky(Vec<Outcome>);

    impl Listener for Panicky {
        fn stdout(&mut self, _: &[u8]) {
            panic!("in the middle of an input");
        }

        fn finished(&mut self, outcome: &Outcome) {
            self.0.finished(outcome);
        }
    }

    let files = std::sync::Arc::new(crate::files::Memory::default());
    let mut session = Session::new(Options::default().files(files.clone(), "/")).unwrap();
    let mut listener = Panicky(Vec::new());
    session.run("n = 1");
    session.run_with("{ n = 2; puts(\"\"); }", &mut listener);
    assert_eq!(listener.0[0].diagnostics()[0].kind, Kind::Internal);
    assert_eq!(output(&mut session, "po n\nsave kept"), "1\n");
    let saved = files.text("kept.objcrt");
    assert!(saved.ends_with("\nn = 1\npo n\n//> 1\n"), "{saved}");
}

#[test]
fn an_embedded_session_touches_no_file() {
    let mut session = Session::new(Options::default()).unwrap();
    for input in ["save kept", "graph isa NSObject -o kept.svg", "load Cargo.toml"] {
        assert!(!session.run(input)[0].succeeded(), "{input}");
    }
}
