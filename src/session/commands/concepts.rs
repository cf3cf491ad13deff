//! What `help` says of the ideas that people ask about by name, and which lesson teaches each.

pub struct Concept {
    /// The first is the title. Each is in lower case and in the singular.
    pub names: &'static [&'static str],
    pub help: &'static str,
    pub example: &'static str,
    pub lesson: Option<&'static str>,
}

pub fn find(topic: &str) -> Option<&'static Concept> {
    let topic = topic.to_lowercase().replace(['-', '_'], " ");
    let topic = topic.trim_matches(['+', '@', ' ', '"', '?']);
    let is_named = |name: &&str| [Some(topic), topic.strip_suffix('s'), topic.strip_suffix("es")].contains(&Some(name));
    CONCEPTS.iter().find(|concept| concept.names.iter().any(is_named))
}

pub const CONCEPTS: &[Concept] = &[
    Concept {
        names: &["block", "closure", "capture"],
        help: "A block is an object that holds a function pointer and a copy of each local that it uses. It owns the \
               objects that it captures. A __block variable is shared instead, in a box that moves to the heap.",
        example: "id (^make(id held))(void) { return ^{ return held; }; }\nbytes make(@\"kept\")",
        lesson: Some("blocks"),
    },
    Concept {
        names: &["retain cycle", "cycle", "leak", "memory leak", "strong reference cycle", "weakself"],
        help: "Objects that own each other keep each other's count above zero, so none is ever freed. Make one \
               reference of each cycle weak; `leaks` says which.",
        example: "class Node { @property id next; }\nn = [Node new]\nn.next = n\nn = nil\nleaks",
        lesson: Some("blocks"),
    },
    Concept {
        names: &["weak strong dance", "strongself", "stack block"],
        help: "A block that captures self weakly makes no cycle, but each use of the weak variable may find nil. \
               Reading it once into a strong local keeps the object for as long as the block runs.",
        example: "__weak User *weakSelf = u;\n^{ User *strongSelf = weakSelf; NSLog(@\"%@\", strongSelf.name); }();",
        lesson: Some("timers"),
    },
    Concept {
        names: &["kvo", "key value observing", "observer", "observing", "isa swizzling"],
        help: "Key-value observing points an object's isa at a subclass made at run time, whose setters tell the \
               observers. A write straight to the ivar tells nobody.",
        example: "watcher = [NSObject new]\n[u addObserver:watcher forKeyPath:@\"name\" options:0 context:NULL]\nisa u",
        lesson: Some("kvo"),
    },
    Concept {
        names: &["kvc", "key value coding"],
        help: "Key-value coding reaches a value by its name: it tries accessors first, and then ivars.",
        example: "trace [u valueForKey:@\"name\"]",
        lesson: None,
    },
    Concept {
        names: &["swizzle", "swizzling", "method swizzling", "hook"],
        help: "Swizzling gives a selector another IMP, for every instance of the class. To swizzle an inherited \
               method, add it to the class first, or the superclass changes too.",
        example: "class Dog { - (void)bark {} - (void)howl {} }\n\
                  Method a = class_getInstanceMethod(Dog.class, @selector(bark));\n\
                  Method b = class_getInstanceMethod(Dog.class, @selector(howl));\n\
                  method_exchangeImplementations(a, b);\nmethods Dog",
        lesson: Some("swizzling"),
    },
    Concept {
        names: &["atomic", "nonatomic", "atomicity"],
        help: "An atomic accessor, the default, reads or writes an object under a lock, so a getter never returns one \
               that a setter is freeing. It protects neither the object's contents nor a read followed by a write.",
        example: "class Dog { @property id toy; @property (nonatomic) id bone; }\nlower -[Dog toy]\nlower -[Dog bone]",
        lesson: Some("atomic"),
    },
    Concept {
        names: &["race", "data race", "race condition", "thread safety", "lock", "synchronized", "mutex"],
        help: "Two threads race when they use one place, one of them writes, and nothing orders them. A lock or a \
               serial queue around every access does. `explore` tries the orders that one run does not.",
        example: "explore --runs 20 dispatch_apply(2, dispatch_get_global_queue(0, 0), ^(size_t i) {\n    \
                  @synchronized (u) { u.name = @\"Ann\"; }\n});",
        lesson: Some("atomic"),
    },
    Concept {
        names: &["gcd", "dispatch", "queue", "thread", "concurrency", "multithreading", "barrier", "deadlock"],
        help: "A queue runs blocks on whichever thread is free: a serial queue one at a time, a concurrent queue \
               several. dispatch_sync waits for its block, so it deadlocks on a serial queue that the caller is in.",
        example: "trace dispatch_async(dispatch_get_global_queue(0, 0), ^{ [u name]; })\nthreads",
        lesson: Some("queues"),
    },
    Concept {
        names: &["run loop", "runloop", "run loop mode", "timer", "delayed perform"],
        help: "A run loop sleeps until a timer or a source of its mode needs it. Only the main thread's runs without \
               being asked, so a timer or a delayed perform on a worker never fires.",
        example: "[u performSelector:@selector(name) withObject:nil afterDelay:1];\nthreads\ntrace wait 2",
        lesson: Some("runloops"),
    },
    Concept {
        names: &["property", "ivar", "properties", "accessor", "getter", "setter", "copy", "strong", "assign"],
        help: "An ivar is storage at an offset in each instance. A property is a getter and a setter, usually over an \
               ivar: strong owns the value, copy owns an immutable copy, and weak and assign own nothing.",
        example: "props User\nivars User",
        lesson: Some("members"),
    },
    Concept {
        names: &["metaclass", "meta class", "isa", "superclass", "inheritance", "class method"],
        help: "A class is an object too. Its isa leads to its metaclass, which holds the class methods.",
        example: "isa User",
        lesson: Some("isa"),
    },
    Concept {
        names: &["message", "messaging", "message sending", "method cache", "cache", "send", "selector", "method"],
        help: "A message is a selector sent to an object. The runtime looks in the class's cache, then in the method \
               lists of the class and its superclasses, and calls the IMP that it finds.",
        example: "trace [u name]",
        lesson: Some("cache"),
    },
    Concept {
        names: &["forwarding", "forward", "message forwarding", "unrecognized selector", "resolver", "proxy"],
        help: "A message with no method has three more chances: +resolveInstanceMethod:, \
               -forwardingTargetForSelector: and -forwardInvocation:. After them it is an unrecognized selector.",
        example: "lookup u fly",
        lesson: Some("forwarding"),
    },
    Concept {
        names: &["categories", "category", "extension"],
        help: "A category puts its methods in front of a class's own, so they shadow and never replace. It can add \
               no ivar.",
        example: "category User (Loud) { - (id)name { return @\"ANN\"; } }\nmethods User",
        lesson: Some("categories"),
    },
    Concept {
        names: &["association", "associated object", "assoc", "policy", "policies"],
        help: "An associated object is kept in a global table, by its owner's address and a key's address. It is \
               released when its owner is freed.",
        example: "assoc set u badge @\"gold\"\nassoc u",
        lesson: Some("associations"),
    },
    Concept {
        names: &["reference counting", "retain count", "retain", "release", "mrc", "ownership", "dealloc", "arc"],
        help: "Each owner adds one to an object's count, and the object is freed when the count reaches zero. ARC \
               writes the retains and releases for you.",
        example: "list = @[u]\nowners u",
        lesson: Some("dealloc"),
    },
    Concept {
        names: &["weak reference", "weak", "side table"],
        help: "A weak reference owns nothing. The runtime lists it in a table, and sets it to nil when its object is \
               freed.",
        example: "__weak id w = u;\nweak\ndealloc u",
        lesson: Some("weak"),
    },
    Concept {
        names: &["autorelease pool", "autorelease", "autoreleasepool", "pool"],
        help: "An autoreleased object is released later, when the innermost pool is drained.",
        example: "pool [NSMutableArray array]",
        lesson: Some("weak"),
    },
    Concept {
        names: &["realization", "realize", "initialize", "class loading", "ro", "rw"],
        help: "A class is realized, and then sent +initialize, on its first use. +load is called earlier, when its \
               code is loaded, and with no message.",
        example: "class Dog { + (void)initialize {} }\ntrace [Dog new]",
        lesson: Some("realization"),
    },
    Concept {
        names: &["tagged pointer", "tagged", "nonpointer isa"],
        help: "A small number or string lives in the pointer's own bits, so it has no memory and is never freed.",
        example: "n = 7\nbytes @(n)",
        lesson: None,
    },
];
