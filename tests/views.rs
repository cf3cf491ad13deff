//! Properties that hold for every view.

use std::collections::BTreeSet;

use objcrt::{Options, Session};
use unicode_width::UnicodeWidthStr;

const SET_UP: &str = r#"
class Node { @property id next; @property (weak) id back; @property (copy) void (^action)(void); int n; - (void)a {} }
class 节点 : Node { - (void)b { self.action = ^{ [self a]; }; } + (void)initialize { puts("initialize"); } }
class Idle : Node { + (void)initialize { puts("Idle"); } }
category Node (Add) { @property (copy) NSString *name; @property int rank; }
Node *a = [Node new], *b = [节点 new], *c = [Node new];
__weak id w = a;
void *raw = NULL;
"#;

const INPUTS: &[&str] = &[
    "a = [Node new]",
    "b = [节点 new]",
    "c = a",
    "c = nil",
    "a.next = b",
    "b.next = @[a, @42]",
    "b.back = a",
    "[b b];",
    "[a a];",
    "a.rank = 7",
    "b.name = [NSMutableString stringWithString:@\"名字 \\033[2J\\n\"]",
    "assoc set b key a assign",
    "assoc set a key [NSObject new] retain",
    "w = b",
    "raw = malloc(24)",
    "dealloc a",
    "[Idle new];",
];

/// Whatever a view must not have changed, as the program itself can see it.
const PROBES: &str = r#"
printf("%p %p %p\n", sel_registerName("fresh"), malloc(1), "a literal");
x/5gx Node
x/5gx Idle
x/5gx +节点
x/2gx b
p 1
"#;

const SCRIBBLES: &[&str] = &[
    "((uintptr_t *)(__bridge void *)b)[WORD % 4] = VALUE;",
    "((uintptr_t *)(__bridge void *)[Node class])[WORD] = VALUE;",
    "((uintptr_t *)(__bridge void *)objc_getClass(\"节点\"))[WORD] = VALUE;",
    "((uintptr_t *)(__bridge void *)objc_getMetaClass(\"Node\"))[WORD] = VALUE;",
];
const VALUES: &[&str] =
    &["0", "1", "-1", "0x4141414141414141", "(uintptr_t)raw", "(uintptr_t)a", "(uintptr_t)[Idle class]"];

const OF_OPERAND: &[&str] = &[
    "isa",
    "cache",
    "assoc",
    "dump",
    "ivars",
    "props",
    "methods",
    "objects",
    "bytes",
    "owners",
    "weak",
    "x/6gx",
    "x",
    "graph isa",
    "graph owners",
    "graph assoc",
];
const OPERANDS: &[&str] = &["a", "b", "c", "raw", "Node", "Idle", "+Idle", "节点", "NSDate", "0x600000100010"];
const WHOLE: &[&str] = &[
    "classes",
    "classes --all",
    "loads",
    "objects",
    "assoc",
    "leaks",
    "weak",
    "pool",
    "vars",
    "bt",
    "graph isa",
    "graph owners",
    "graph assoc",
    "lookup b neverInterned:",
    "lookup Idle new",
    "lower -[Node setNext:]",
    "lower [a alsoNeverInterned]",
    "decode \"v24@0:8@16\"",
    "expect not cached Idle fresh",
];

fn pick(random: &mut fastrand::Rng, choices: &[&'static str]) -> &'static str {
    random.choice(choices).unwrap()
}

fn any_view(random: &mut fastrand::Rng) -> String {
    if random.u8(..3) == 0 {
        pick(random, WHOLE).into()
    } else {
        format!("{} {}", pick(random, OF_OPERAND), pick(random, OPERANDS))
    }
}

/// What `text` prints, and what it reports without the places.
fn run(session: &mut Session, text: &str) -> (String, String) {
    let outcomes = session.run(text);
    let reports = outcomes.iter().flat_map(|outcome| outcome.diagnostics());
    let headings = reports.map(|report| report.to_string().lines().next().unwrap_or_default().to_owned() + "\n");
    (outcomes.iter().map(|outcome| outcome.output()).collect(), headings.collect())
}

fn started() -> Session {
    let mut session = Session::new(Options::default()).unwrap();
    assert_eq!(run(&mut session, SET_UP).1, "");
    session
}

#[test]
fn looking_changes_no_later_output() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut plain, mut watched) = (started(), started());
        let mut history = Vec::new();
        for input in (0..15).map(|_| pick(&mut random, INPUTS)).chain([PROBES]).collect::<Vec<_>>() {
            for view in (0..4).map(|_| any_view(&mut random)) {
                run(&mut watched, &view);
                history.push(view);
            }
            history.push(input.into());
            assert_eq!(run(&mut plain, input), run(&mut watched, input), "seed {seed}:\n{}", history.join("\n"));
        }
    }
}

#[test]
fn views_fit_and_print_no_control_characters() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut session = started();
    for _ in 0..400 {
        run(&mut session, pick(&mut random, INPUTS));
        let view = any_view(&mut random);
        for line in run(&mut session, &view).0.lines() {
            assert!(!line.contains(char::is_control), "{view}: {line:?}");
            assert!(line.width() <= 80 || view.starts_with("graph"), "{view}: {line}");
        }
    }
}

#[test]
fn views_still_draw_over_scribbled_memory() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut session = started();
        run(&mut session, "raw = calloc(1, 64); a.next = b; [b b]; a.rank = 1;");
        let word = random.usize(..5).to_string();
        let scribble = pick(&mut random, SCRIBBLES).replace("WORD", &word).replace("VALUE", pick(&mut random, VALUES));
        assert_eq!(run(&mut session, &scribble).1, "", "{scribble}");
        for view in (0..30).map(|_| any_view(&mut random)) {
            let (output, errors) = run(&mut session, &view);
            assert!(!errors.contains("internal"), "{scribble}\n{view}: {errors}");
            assert!(!output.is_empty() || !errors.is_empty() || view.starts_with("expect"), "{scribble}\n{view}");
        }
    }
}

#[test]
fn a_long_chain_of_owners_needs_no_deep_stack() {
    let mut session = started();
    run(&mut session, "c = a; for (int i = 0; i < 20000; i++) { c.next = [Node new]; c = c.next; } c.next = a;");
    assert!(run(&mut session, "owners c").0.contains("a → (19992 more) → _next"));
    run(&mut session, "a = nil; c = nil;");
    assert!(run(&mut session, "leaks").0.contains("Cycle of 20001 objects, leaked"));
    assert!(run(&mut session, "graph owners").0.contains("more; --all shows them"));
}

#[test]
fn nothing_leaks_once_the_edges_that_leaks_names_are_gone() {
    const NODES: usize = 7;
    for seed in 0..25 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut session = Session::new(Options::default()).unwrap();
        let mut graph = format!("Knot *n[{NODES}]; for (int i = 0; i < {NODES}; i++) n[i] = [Knot new];");
        for _ in 0..random.usize(6..20) {
            let (from, to) = (random.usize(..NODES), random.usize(..NODES));
            let property = pick(&mut random, &["left", "right", "parent"]);
            graph += &match random.u8(..3) {
                0 => format!("n[{from}].{property} = n[{to}];"),
                1 => format!("{{ Knot *held = n[{to}]; n[{from}].{property} = ^{{ [held hash]; }}; }}"),
                _ => format!("objc_setAssociatedObject(n[{from}], @selector({property}), n[{to}], 1);"),
            };
        }
        run(&mut session, "class Knot { @property id left; @property id right; @property id parent; }");
        assert!(session.run(&format!("{{ {graph} }}")).iter().all(|outcome| outcome.succeeded()), "{graph}");

        let view = serde_json::to_value(&session.run("leaks --all")[0]).unwrap();
        let (mut holders, mut cuts) = (String::new(), String::new());
        for (index, cycle) in view["view"]["cycles"]["items"].as_array().unwrap().iter().enumerate() {
            let edge = &cycle["weakest"];
            holders += &format!("id h{index} = (__bridge id)(void *){};", edge["from"]["address"].as_str().unwrap());
            cuts += &match edge["label"].as_str().unwrap().split_once(' ') {
                Some(("association", key)) => format!("objc_setAssociatedObject(h{index}, @selector({key}), nil, 1);"),
                // A block's one capture follows its 32-byte header.
                Some(_) => format!("*(__strong id *)(void *)((char *)(__bridge void *)h{index} + 32) = nil;"),
                None => format!("((Knot *)h{index}).{} = nil;", &edge["label"].as_str().unwrap()[1..]),
            };
        }
        assert_eq!(run(&mut session, &format!("{{ {holders} {cuts} }}")).1, "", "{cuts}");
        assert_eq!(run(&mut session, "leaks").0, "No leaks among 0 live objects.\n", "{graph}\n{cuts}");
    }
}

#[test]
fn the_main_views_fit_a_projector() {
    let mut session = Session::new(Options::default()).unwrap();
    run(&mut session, "class BaseViewController : UIViewController\nclass ProfileViewController : BaseViewController");
    for class in ["BaseViewController", "ProfileViewController"] {
        let diagram = run(&mut session, &format!("controller = [{class} new]\nisa controller")).0;
        assert!(diagram.lines().count() <= 22 && diagram.contains("▲ superclass"), "{diagram}");
    }
    let message = "application:nil didRegisterForRemoteNotificationsWithDeviceToken:nil";
    run(&mut session, &format!("- (void){} {{}}", message.replacen("nil", "a", 1)).replace("nil", "b"));
    assert_eq!(run(&mut session, &format!("send controller {message}")).1, "");
    for view in ["cache controller", "methods controller"] {
        let text = run(&mut session, view).0;
        let widths: BTreeSet<_> = text.lines().filter(|it| it.starts_with(['╭', '│'])).map(|it| it.width()).collect();
        assert!(widths.len() == 1 && text.contains("Token:") && text.lines().all(|it| it.width() <= 80), "{text}");
    }
}

#[test]
fn remarks_say_what_a_bare_answer_would_not() {
    let mut session = started();
    run(&mut session, "assoc set a tag @1");
    for (input, note) in [
        ("assoc get a tga", "only under tag"),
        ("assoc get a @\"tag\"", "keys compare by address"),
        ("Class Fox", "`class Fox` defines a class"),
    ] {
        let notes = run(&mut session, input).1;
        assert!(notes.contains(note), "{input}: {notes}");
    }
}

#[test]
fn no_view_shows_an_internal_name() {
    let mut session = started();
    run(&mut session, "category Node (Weak) { @property (weak) id pal; }\na.pal = b\narc off");
    run(&mut session, "class Bomb { - (void)dealloc { abort(); } }\n[[Bomb new] release]");
    for view in
        ["bt", "assoc a", "objects", "trace --all a.pal", "trace --calls a.pal", "owners b", "weak", "classes --all"]
    {
        let text = run(&mut session, view).0;
        assert!(!text.is_empty() && !text.to_lowercase().contains("objcrt"), "{view}: {text}");
    }
}

#[test]
fn traps_get_one_note() {
    let traps = [
        ("category Node (Again) { - (void)a {} }", "-[Node(Again) a] shadows -[Node a]"),
        ("method_setImplementation(class_getInstanceMethod([Idle class], @selector(a)), (IMP)puts);", "Idle inherits"),
        ("assoc set a list @[a]", "closes a retain cycle, a → list → [0] → a"),
    ];
    for (input, note) in traps {
        let (_, notes) = run(&mut started(), input);
        assert!(notes.contains(note) && notes.lines().count() == 1, "{input}: {notes}");
    }
    assert_eq!(run(&mut started(), "assoc set a me a assign").1, "");
}

#[test]
fn json_names_the_view_and_spells_addresses_in_hex() {
    let outcome = serde_json::to_value(&started().run("owners a")[0]).unwrap();
    let view = &outcome["view"];
    assert_eq!((&view["kind"], &view["object"]["variable"]), (&"owners".into(), &"a".into()));
    assert!(view["object"]["address"].as_str().unwrap().starts_with("0x6000"));
    assert_eq!(view["owners"]["items"][0]["holder"], "variable a");
}

/// Adds the field names of every object in `json`.
fn gather_shapes(json: &serde_json::Value, shapes: &mut BTreeSet<BTreeSet<String>>) {
    shapes.extend(json.as_object().map(|object| object.keys().cloned().collect()));
    let members = json.as_object().into_iter().flat_map(|object| object.values());
    members.chain(json.as_array().into_iter().flatten()).for_each(|member| gather_shapes(member, shapes));
}

#[test]
fn the_manual_lists_exactly_the_json_fields() {
    let mut session = started();
    run(&mut session, "[b b]; a.rank = 1; CFRetain((__bridge CFTypeRef)[Node new]);\n[a fly]");
    run(&mut session, "class Early { + (void)load {} }");
    let others = ["dealloc a", "trace [a a]", "trace a.rank", "p CGPointZero", "pool (void)[NSDate date]"];
    let threaded = [
        "[b performSelector:@selector(a) withObject:nil afterDelay:9];",
        "dispatch_async(dispatch_get_global_queue(0, 0), ^{ @synchronized (Node.class) { sleep(5); } });",
        "threads",
        r#"explore --runs 20 dispatch_apply(2, dispatch_get_global_queue(0, 0), ^(size_t i) { raw = 0; printf("%zu", i); })"#,
    ];
    let of_a = OF_OPERAND.iter().map(|view| format!("{view} a"));
    let (mut written, mut kinds) = (BTreeSet::new(), BTreeSet::new());
    for input in of_a.chain(WHOLE.iter().chain(&others).chain(&threaded).map(ToString::to_string)) {
        if let Some(view) = serde_json::to_value(&session.run(&input)[0]).unwrap()["view"].as_object_mut() {
            kinds.extend(view.remove("kind").unwrap().as_str().map(String::from));
            gather_shapes(&view.clone().into(), &mut written);
        }
    }
    let quoted = |cell: &str| cell.split('`').skip(1).step_by(2).map(String::from).collect::<BTreeSet<_>>();
    let rows = include_str!("../docs/json.md").lines().map(|line| line.split('|').collect::<Vec<_>>());
    let rows: Vec<_> = rows.filter(|cells| cells.len() == 5 && cells[2].contains('`')).collect();
    let listed: BTreeSet<_> = rows.iter().map(|cells| quoted(cells[2])).collect();
    assert_eq!(written.symmetric_difference(&listed).next(), None);
    assert_eq!(kinds, rows.iter().flat_map(|cells| quoted(cells[1])).collect());
}

#[test]
fn the_systems_own_log_lines_spell_out_control_characters() {
    let text = r#"Class odd = objc_allocateClassPair(Node.class, "A\033[2J", 0); objc_registerClassPair(odd);
                  objc_registerClassPair(odd);"#;
    let outcome = serde_json::to_value(started().run(text).last()).unwrap();
    assert!(outcome["stderr"].as_str().unwrap().contains(r"'A\u{1b}[2J' was already registered"));
}
