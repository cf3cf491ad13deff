//! The pictures that pages show: what they focus on, what they mark as changed, and that they leave no trace.

use objcrt::front_end::{Locale, Options, Panel, Panels, Session};

const CLASSES: &str = "class Dog { @property id friend; - (void)a {} - (void)b {} - (void)c {} }\nclass Cat";

fn after(text: &str) -> Session {
    let mut session = Session::new(Options::default()).unwrap();
    assert!(session.run(&format!("{CLASSES}\n{text}")).iter().all(|outcome| outcome.succeeded()));
    session
}

/// The words of each row, box or arrow of `html` that has the class `class`.
fn marked(html: &str, class: &str) -> Vec<String> {
    let xml = html.replace("<wbr>", "");
    let document = roxmltree::Document::parse(&xml).unwrap();
    let has_class =
        |node: &roxmltree::Node| node.attribute("class").is_some_and(|it| it.split(' ').any(|it| it == class));
    let words = |node: roxmltree::Node| {
        let texts = node.descendants().filter(|it| it.is_text() && !it.parent().unwrap().has_tag_name("title"));
        texts.filter_map(|it| it.text()).collect::<Vec<_>>().join(" ")
    };
    let parts = document.descendants().filter(|node| ["tr", "g"].contains(&node.tag_name().name()));
    parts.filter(has_class).map(words).filter(|words| !words.is_empty()).collect()
}

fn step(session: &mut Session, input: &str, panel: Panel) -> String {
    let before = session.panels(None);
    session.run(input);
    session.panels(None).html(panel, Some(&before), Locale::English)
}

#[test]
fn a_bucket_fills_and_a_table_grows_though_the_focus_was_elsewhere() {
    let mut session = after("d = [Dog alloc]\n[d a]\nc = [Cat new]");
    let filled = marked(&step(&mut session, "[d b]", Panel::Cache), "changed");
    assert!(matches!(&filled[..], [row] if row.ends_with("-[Dog b]")), "{filled:?}");
    let grown = step(&mut session, "[d c]", Panel::Cache);
    assert!(grown.contains("capacity 2 → <b>4</b>") && grown.contains("<code class=\"gone\">a</code>"), "{grown}");
    assert_eq!(grown.matches("<tr class=\"empty\">").count(), 3);
}

#[test]
fn an_association_dies_with_its_owner() {
    let mut session = after("d = [Dog new]\nc = [Cat new]\nassoc set d pal c retain");
    assert_eq!(marked(&step(&mut session, "d = nil", Panel::Assoc), "gone"), ["d Dog pal RETAIN_NONATOMIC c removed"]);
}

#[test]
fn a_freed_object_is_drawn_once_more() {
    let mut session = after("d = [Dog new]\nc = [Cat new]\nd.friend = c");
    let picture = step(&mut session, "d = nil", Panel::Owners);
    assert_eq!([marked(&picture, "gone"), marked(&picture, "changed")], [vec!["d Dog", "_friend"], vec!["c Cat 1"]]);
}

#[test]
fn moving_the_focus_is_no_change() {
    let mut session = after("d = [Dog new]\nc = [Cat new]");
    let before = session.panels(None);
    session.run("isa d");
    let now = session.panels(None);
    assert_ne!(now.focus(), before.focus());
    assert!(!Panel::ALL.iter().any(|&panel| now.has_changed(panel, Some(&before))));
}

#[test]
fn a_class_message_focuses_the_metaclass() {
    assert!(
        after("[Dog description];").panels(None).html(Panel::Cache, None, Locale::English).contains("Dog (metaclass)")
    );
}

#[test]
fn a_block_has_its_line() {
    let mut session = after("d = [Dog new]\nvoid tie(Dog *dog) {\n  dog.friend = ^{ [dog a]; };\n}");
    assert!(step(&mut session, "tie(d)", Panel::Owners).contains("block at &lt;input 1&gt;:5"));
}

#[test]
fn text_stays_text_and_drawing_leaves_no_trace() {
    let text = "d = [Dog new]\nassoc set d \"<i>\" @\"\\\"><img>&\" copy\nd.friend = @{@\"<img>\": d}";
    let (mut drawn, mut plain) = (after(text), after(text));
    for (panel, locale) in Panel::ALL.into_iter().zip([Locale::English, Locale::Chinese].repeat(2)) {
        let html = drawn.panels(Some(1)).html(panel, Some(&Panels::default()), locale);
        assert!(!html.contains("<img") && !html.contains("<i>"), "{html}");
        marked(&html, "changed");
    }
    let [drawn, plain] = [&mut drawn, &mut plain].map(|it| it.run("cache d\n[Dog new]\nobjects"));
    assert!(drawn.iter().map(|it| it.output()).eq(plain.iter().map(|it| it.output())));
}

#[test]
fn a_stop_focuses_self_and_draws_the_locals() {
    let method = "category Dog (Play) { - (void)play {\nCat *toy = [Cat new];\n[self a];\n} }";
    let mut session = after(&format!("{method}\nd = [Dog new]\nc = [Cat new]"));
    let dog = session.panels_about("d").focus();
    session.run("step [d play]");
    session.run("tbreak -[Dog a]");
    session.run("continue");
    session.run("up");
    assert_eq!(session.panels(None).focus(), dog);
    let edges = marked(&session.panels(None).html(Panel::Owners, None, Locale::English), "edge");
    assert!(edges.contains(&"toy".into()), "{edges:?}");
}

#[test]
fn pictures_still_draw_over_scribbled_memory() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..12 {
        let mut session = after("d = [Dog new]\nc = [Cat new]\nd.friend = c\nassoc set c pal d assign");
        let before = session.panels(None);
        let things = ["d", "c", "Dog.class", "Cat.class", "NSObject.class", "object_getClass(Dog.class)"];
        let [target, value] = [(); 2].map(|()| format!("(__bridge void *){}", things[random.usize(..things.len())]));
        session.run(&format!("((void **){target})[{}] = {value};", random.usize(..4)));
        for (panel, subject) in Panel::ALL.into_iter().flat_map(|panel| ["d", "Cat", "+Dog"].map(|it| (panel, it))) {
            marked(&session.panels_about(subject).html(panel, Some(&before), Locale::English), "changed");
        }
    }
}

#[test]
fn a_long_and_crowded_session_is_drawn_around_its_focus() {
    let dogs: String = (0..100).map(|index| format!("d{index} = [Dog new]\n")).collect();
    let mut session = after(&format!("{dogs}d0.friend = d0;\nd0 = nil"));
    let near = step(&mut session, "d99.friend = d98;", Panel::Owners);
    assert!(["d99", "d98", "_friend", "at least 90 more"].iter().all(|words| near.contains(words)), "{near}");
    assert!(!near.contains(">d1<") && !near.contains("leaked"), "{near}");
    assert!(step(&mut session, "objects", Panel::Owners).contains(">d1<"));
}
