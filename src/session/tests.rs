//! What no script can show: that replay is exact, and that the session outlives a panic.

use super::{Listener, OnError, Options, Outcome, Session, Source, Status};
use crate::report::Kind;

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
fn a_replay_makes_what_a_view_made_on_first_use() {
    const LOOK: &str = "objects\nprintf(\"%p\", @selector(later));";
    for view in ["owners self", "isa NSDefaultRunLoopMode", "isa @selector(unheardOf)", "watch isa self"] {
        let seen = ["", "undo"].map(|last| {
            let mut session = Session::new(Options::default()).unwrap();
            let change = if last.is_empty() { "" } else { "other = 1" };
            [view, "kept = [NSObject new]", change, last].iter().for_each(|input| _ = session.run(input));
            output(&mut session, LOOK)
        });
        assert_eq!(seen[0], seen[1], "{view}");
    }
}

#[test]
fn undo_passes_over_a_view_that_made_nothing() {
    let mut session = Session::new(Options::default()).unwrap();
    session.run("class User { @property id pal; }\nu = [User new]");
    let depth = session.undo_points.len();
    for view in ["isa u", "cache User", "assoc u", "owners u", "bytes u", "methods NSString", "lookup u pal", "vars"] {
        assert!(session.run(view)[0].succeeded() && session.undo_points.len() == depth, "{view}");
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

/// Programs whose callbacks nest in many ways: deallocs, associations, blocks, exceptions, forwarding and KVO.
fn conformance_programs() -> Vec<String> {
    let folder =
        |suite| std::fs::read_dir(format!("{}/tests/conformance/{suite}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut paths: Vec<_> = folder("runtime").chain(folder("foundation")).map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == "m"));
    paths.sort();
    paths.iter().step_by(4).map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn suspending_the_machine_at_every_step_changes_nothing() {
    let run = |text: &str, options: Options| {
        let mut outcomes = Vec::new();
        Session::new(options).unwrap().run_sources(&[Source::new("main.m", text)], OnError::Stop, &mut outcomes);
        serde_json::to_string(&outcomes).unwrap()
    };
    let programs = conformance_programs();
    assert!(programs.len() > 30);
    for text in programs {
        assert_eq!(run(&text, Options { slice: 1, ..Options::default() }), run(&text, Options::default()));
    }
}

#[test]
fn a_chain_of_a_hundred_thousand_objects_deallocates_on_a_small_host_stack() {
    let script = "static long deaths;
        class Node { @property (nonatomic) Node *next; - (void)dealloc { deaths++; } }
        Node *head;
        for (int i = 0; i < 100000; i++) {
            Node *node = [Node new];
            if (i % 2) node.next = head; else objc_setAssociatedObject(node, &deaths, head, OBJC_ASSOCIATION_RETAIN);
            head = node;
        }
        head = nil;
        expect deaths == 100000";
    let run = || Session::new(Options::default()).unwrap().run(script).iter().all(Outcome::succeeded);
    assert!(std::thread::Builder::new().stack_size(256 << 10).spawn(run).unwrap().join().unwrap());
}

#[test]
fn a_listener_stops_an_endless_loop_from_the_same_thread() {
    struct Impatient(Vec<Status>, u32);
    impl Listener for Impatient {
        fn finished(&mut self, outcome: &Outcome) {
            self.0.push(outcome.status);
        }
        fn wants_to_stop(&mut self) -> bool {
            self.1 += 1;
            self.1 == 50
        }
    }
    let (mut session, mut listener) = (Session::new(Options::default()).unwrap(), Impatient(Vec::new(), 0));
    session.run("int n = 1;");
    session.run_with("for (;;) n++;", &mut listener);
    assert!(listener.0 == [Status::Interrupted]);
    assert!(session.run("expect n == 1")[0].succeeded());
}

#[test]
fn swift_is_refused_by_name() {
    let (mut session, mut outcomes) = (Session::new(Options::default()).unwrap(), Vec::new());
    session.run_sources(&[Source::new("a.swift", "print(1)")], OnError::Stop, &mut outcomes);
    assert_eq!(outcomes[0].errors().next().unwrap().message(), "objcrt does not model Swift: a.swift");
}
