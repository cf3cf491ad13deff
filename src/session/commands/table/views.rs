//! The rows of the command table that show something.

use super::Completion::{Names, SelectorsOf, Words, WordsOrNames};
use super::Function::{ActsAndShows, Looks, OnRuntime};
use super::{DEFAULTS, Row};
use crate::inspect::View;
use crate::session::commands::print;
use crate::session::views;

pub const VIEWS: &[Row] = &[
    Row {
        word: "isa",
        usage: "isa X",
        help: "Draw the isa and superclass links of an object or class. X is any expression, class name or address. \
               +User names the metaclass.",
        example: "class User\nu = [User new]\nisa u",
        function: Looks(|request, _| request.look_with_temporaries(|it, object| View::Isa(it.isa(object)))),
        ..DEFAULTS
    },
    Row {
        word: "cache",
        usage: "cache X [--all]",
        help: "Show a class's method cache, bucket by bucket. Shows the cache of an instance's class, or of the class \
               named; class methods are cached in the metaclass, +User. With it come the last growth or flush, and \
               what the next miss will do.",
        example: "class User { @property int age; }\nu = [User new]\nu.age = 3\ncache u",
        function: Looks(|request, _| request.of_class(|it, class| it.cache(class).map(View::Cache))),
        ..DEFAULTS
    },
    Row {
        word: "assoc",
        usage: "assoc [X] [--all]",
        help: "Show the associated objects of X, or the whole table. Each owner is listed with its keys, policies and \
               values. An ASSIGN value that was freed is flagged.",
        example: "o = [NSObject new]\nassoc set o badge [NSObject new] retain\nassoc",
        completion: |typed| if typed.is_empty() { WordsOrNames(&["set", "get", "remove"]) } else { Names },
        function: Looks(|request, _| {
            if request.is_bare() {
                request.look_without_operand(|it| View::Assoc(it.associations(None)))
            } else {
                request.look_with_temporaries(|it, owner| View::Assoc(it.associations(Some(owner))))
            }
        }),
        ..DEFAULTS
    },
    Row {
        word: "dealloc",
        usage: "dealloc [--force] OBJ [--all]",
        help: "Free an object and show its teardown. Sets the variables that own OBJ to nil or, without ARC, releases \
               its one count. If anything else owns it, nothing changes and the owners are named. --force tears it \
               down regardless, leaving them dangling.",
        example: "o = [NSObject new]\nassoc set o badge [NSObject new] retain\ndealloc o",
        function: ActsAndShows(views::dealloc),
        ..DEFAULTS
    },
    Row {
        word: "trace",
        usage: "trace [--calls|--retains] [--all] INPUT | trace on [GLOB] | trace off",
        help: "Tell what the runtime does, step by step. Runs INPUT and shows each send, cache probe, search and \
               table change. `trace on` does so after every input; a glob such as -[User set*] keeps only the sends \
               that match. --calls \
               shows only the calls, with their arguments and results. --retains adds retains and releases, and --all what happens inside the library's own \
               methods.",
        example: "class User { - (void)run {} }\nu = [User new]\ntrace [u run]",
        completion: |typed| if typed.is_empty() { WordsOrNames(&["on", "off"]) } else { Names },
        function: OnRuntime(views::trace),
        ..DEFAULTS
    },
    Row {
        word: "dump",
        usage: "dump CLASS [--all]",
        help: "Show a class's structures and all its members. Shows objc_class, class_rw_t and class_ro_t with their \
               flags decoded, then the ivars, properties and methods. It does not realize the class.",
        example: "class User { @property int age; }\ndump User",
        function: Looks(|request, _| request.of_class(|it, class| Some(View::Dump(Box::new(it.dump(class)))))),
        ..DEFAULTS
    },
    Row {
        word: "ivars",
        usage: "ivars CLASS [--all]",
        help: "List a class's ivars, with their offsets. Inherited ivars come first. CLASS may be an instance.",
        example: "class User { char initial; @property int age; }\nivars User",
        function: Looks(|request, _| request.of_class(|it, class| Some(View::Ivars(it.ivars(class))))),
        ..DEFAULTS
    },
    Row {
        word: "props",
        usage: "props CLASS [--all]",
        help: "List a class's properties and where their values are kept. Each is shown as source and as its \
               attribute string. CLASS may be an instance.",
        example: "class User { @property (copy) NSString *name; }\nprops User",
        function: Looks(|request, _| request.of_class(|it, class| Some(View::Props(it.properties(class))))),
        ..DEFAULTS
    },
    Row {
        word: "methods",
        usage: "methods CLASS [--all]",
        help: "List a class's methods in the order of search. Each list is named by its origin. Shadowed, swizzled \
               and synthesized entries are marked.",
        example: "class User { - (void)run {} }\ncategory User (Fast) { - (void)run {} }\nmethods User",
        function: Looks(|request, _| request.of_class(|it, class| Some(View::Methods(it.methods(class))))),
        ..DEFAULTS
    },
    Row {
        word: "lookup",
        usage: "lookup X SELECTOR [--all]",
        help: "Say where a message would land, without sending it. Walks the caches and method lists as a send to X \
               would. If X is a class, this is a class message.",
        example: "class User\nu = [User new]\nlookup u description",
        completion: |typed| if typed.len() == 1 { SelectorsOf(0) } else { Names },
        function: Looks(|request, _| {
            let selector = request.take_selector()?;
            request.look_with_temporaries(|it, receiver| View::Lookup(it.lookup(receiver, &selector)))
        }),
        ..DEFAULTS
    },
    Row {
        word: "classes",
        usage: "classes [--all]",
        help: "Draw the class tree. Shows your classes and their ancestors. --all adds the library's classes that \
               have been loaded.",
        example: "class User\nclass Admin : User\nclasses",
        function: Looks(|request, _| request.look_without_operand(|it| View::Classes { classes: it.classes() })),
        ..DEFAULTS
    },
    Row {
        word: "loads",
        usage: "loads [--all]",
        help: "List each +load in the order that they ran, and why. Constructors are listed too. Link order is the order \
               of the files, and of the code in each.",
        example: "class User { + (void)load {} }\ncategory User (Extra) { + (void)load {} }\nloads",
        completion: |_| Words(&[]),
        function: Looks(|request, _| request.look_without_operand(|it| View::Loads { loads: it.loads() })),
        ..DEFAULTS
    },
    Row {
        word: "objects",
        usage: "objects [CLASS] [--all]",
        help: "List the live objects, with the line that made each. With CLASS, lists only instances of it and of its \
               subclasses.",
        example: "o = [NSObject new]\nobjects",
        function: Looks(|request, _| {
            if request.is_bare() {
                request.look_without_operand(|it| View::Objects { objects: it.objects(None) })
            } else {
                request.of_class(|it, class| Some(View::Objects { objects: it.objects(Some(class)) }))
            }
        }),
        ..DEFAULTS
    },
    Row {
        word: "bytes",
        usage: "bytes X [--all]",
        help: "Show an object's or block's memory, field by field. Shows padding and the three sizes, and decodes the \
               isa word or the tagged pointer.",
        example: "class User { char initial; int age; }\nu = [User new]\nbytes u",
        function: Looks(|request, _| request.look_after_temporaries(|it, object| View::Bytes(it.bytes(object)))),
        ..DEFAULTS
    },
    Row {
        word: "owners",
        usage: "owners X [--all]",
        help: "Say why an object is alive. Matches its retain count to the references that own it, each with a path \
               from a root.",
        example: "o = [NSObject new]\nlist = @[o]\nowners o",
        function: Looks(|request, _| {
            let object = request.object()?;
            Ok(request.look(|it| View::Owners(it.owners(object))))
        }),
        ..DEFAULTS
    },
    Row {
        word: "leaks",
        usage: "leaks [--all]",
        help: "Find retain cycles and unreachable objects. Names the edges of each cycle, and the one to make weak. \
               `expect no leaks` fails if it lists anything.",
        example: "class Node { @property id next; }\nn = [Node new]\nn.next = n\nn = nil\nleaks",
        function: Looks(|request, _| request.look_without_operand(|it| View::Leaks(it.leaks()))),
        ..DEFAULTS
    },
    Row {
        word: "weak",
        usage: "weak [X] [--all]",
        help: "Show the weak table. Lists each object that weak references point at, with the variables and ivars \
               that hold them.",
        example: "o = [NSObject new]\n__weak id w = o;\nweak",
        function: Looks(|request, _| {
            request.after(|it, object| View::Weak {
                object: object.map(|object| it.thing(object)),
                entries: it.weak_table(object),
            })
        }),
        ..DEFAULTS
    },
    Row {
        word: "pool",
        usage: "pool [EXPR] [--all]",
        help: "Show the autorelease pool's pages. The pool drains before each command, so give an expression to see \
               the pool as that leaves it.",
        example: "pool [NSMutableArray array]",
        function: Looks(|request, _| {
            if request.is_bare() {
                request.look_without_operand(|it| View::Pool(it.pool()))
            } else {
                request.evaluated(|it, _| View::Pool(it.pool()))
            }
        }),
        ..DEFAULTS
    },
    Row {
        word: "threads",
        usage: "threads [--all]",
        help: "List the threads, queues, held locks and pending timers. Shows what each waits for.",
        example: "dispatch_async(dispatch_get_global_queue(0, 0), ^{ sleep(5); })\nthreads",
        completion: |_| Words(&[]),
        function: Looks(|request, _| request.look_without_operand(|it| View::Threads(it.threads()))),
        ..DEFAULTS
    },
    Row {
        word: "decode",
        usage: "decode ENCODING",
        help: "Explain a type encoding or property attribute string. ENCODING is a C string: a literal, or an \
               expression such as @encode(CGRect).",
        example: "decode \"v24@0:8@16\"",
        function: Looks(|request, _| views::decoded(request)),
        ..DEFAULTS
    },
    Row {
        word: "lower",
        usage: "lower -[CLASS SELECTOR] | lower FUNCTION | lower EXPR",
        help: "Show code as the C calls that it becomes. ARC's calls are included. Synthesized accessors and \
               .cxx_destruct can be named. Nothing is run.",
        example: "class User { @property (copy) NSString *name; }\nlower -[User setName:]",
        function: Looks(|request, _| views::lower(request)),
        ..DEFAULTS
    },
    Row {
        word: "graph",
        usage: "graph isa|owners|assoc [X] [-o FILE [--force]] [--all]",
        help: "Draw a picture as SVG or DOT. FILE ends in .svg or .dot. With no file, DOT is printed. With no X, the \
               whole session is drawn.",
        example: "class User\ngraph isa User",
        completion: |typed| if typed.is_empty() { Words(&["isa", "owners", "assoc"]) } else { Names },
        function: Looks(|request, _| views::graph(request)),
        ..DEFAULTS
    },
    Row {
        word: "p",
        usage: "p[/FORMAT] EXPR",
        help: "Print a value, as LLDB does. FORMAT is x (hex), t (binary), o (octal), d (signed), u (unsigned), c \
               (character), a (address) or s (string). The value is kept as $N. No message is sent to describe it. `p \
               *obj` shows the ivars, and objc4's structures have their member functions, such as data().",
        example: "p/x 255",
        function: OnRuntime(print),
        ..DEFAULTS
    },
    Row {
        word: "x",
        usage: "x[/COUNT SIZE FORMAT] ADDRESS",
        help: "Read memory, as LLDB does. SIZE is b, h, w or g (1, 2, 4 or 8 bytes). FORMAT is one of p's, or a \
               (address), f (float) or s (string). Words outside the allocation are marked, and never fault.",
        example: "o = [NSObject new]\nx/2gx o",
        function: Looks(|request, _| views::examine(request)),
        ..DEFAULTS
    },
    Row {
        word: "bt",
        usage: "bt [--all]",
        help: "Show the calls in progress at a stop, or those that led to the last fault. The innermost frame comes first.",
        example: "bt",
        function: Looks(views::backtrace),
        ..DEFAULTS
    },
    Row {
        word: "vars",
        usage: "vars [NAME...] [--all]",
        help: "List the session's variables, or those named. Shows each with its type and value.",
        example: "n = 3\nvars",
        function: Looks(|request, _| views::variables(request)),
        ..DEFAULTS
    },
];
