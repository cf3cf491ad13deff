//! NSNotificationCenter. It delivers at once, in the order of registration.
//!
//! An observer given with a selector is held weakly. One given as a block is an object that the center owns.

use std::collections::{BTreeMap, BTreeSet};

use super::operation_queue;
use super::work::Work;
use crate::library::entry::{Module, class, declare, method, roots};
use crate::library::foundation::{describe, string};
use crate::library::objc::blocks;
use crate::library::support::{
    Field, Finder, Weak, create_autoreleased, dealloc, field, holds, instantiate, retained_self, send_super,
};
use crate::runtime::{Class, Flow, Id, NIL, Sel};
use crate::vm::Machine;

const NAME: Field<Id> = field!("NSNotification", "_name");
const OBJECT: Field<Id> = field!("NSNotification", "_object");
const USER_INFO: Field<Id> = field!("NSNotification", "_userInfo");
const BLOCK: Field<Id> = field!("__NSObserver", "_block");
const QUEUE: Field<Id> = field!("__NSObserver", "_queue");

#[derive(Clone)]
struct Registration {
    center: Id,
    observer: Id,
    delivery: Delivery,
    /// `None` matches any name.
    name: Option<String>,
    /// Nil matches any sender. Only compared.
    sender: Id,
}

#[derive(Clone, Copy)]
enum Delivery {
    Message(Weak, Sel),
    Block,
}

#[derive(Clone, Default)]
struct Centers {
    default: Id,
    registrations: BTreeMap<u64, Registration>,
    registered: u64,
    finder: Finder,
}

/// What registrations are looked for by. A part that is `None` or nil matches any.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    Center(Id),
    /// The center, and the very name and sender that were registered.
    Post(Id, Option<&'a str>, Id),
    /// The center, the observer, a name and a sender.
    Observer(Id, Id, Option<&'a str>, Id),
}

impl Registration {
    fn keys(&self) -> [Key<'_>; 6] {
        let (Self { center, observer, sender, .. }, name) = (self, self.name.as_deref());
        let by_observer = |name, sender| Key::Observer(*center, *observer, name, sender);
        [
            Key::Center(*center),
            Key::Post(*center, name, *sender),
            by_observer(None, NIL),
            by_observer(name, NIL),
            by_observer(None, *sender),
            by_observer(name, *sender),
        ]
    }
}

impl Centers {
    /// The numbers of the registrations that have any of these keys.
    fn find(&self, keys: &[Key<'_>]) -> BTreeSet<u64> {
        let has = |key, number: &u64| self.registrations.get(number).is_some_and(|it| it.keys().contains(key));
        keys.iter().flat_map(|key| self.finder.find(key).filter(move |number| has(key, number))).collect()
    }

    fn add(&mut self, registration: Registration) {
        self.registered += 1;
        registration.keys().iter().for_each(|key| self.finder.set(key, self.registered, true));
        self.registrations.insert(self.registered, registration);
    }

    fn take(&mut self, number: u64) -> Option<Registration> {
        let registration = self.registrations.remove(&number)?;
        registration.keys().iter().for_each(|key| self.finder.set(key, number, false));
        Some(registration)
    }
}

pub const MODULE: Module = Module {
    title: "Notifications",
    entries: &[
        declare("typedef NSString *NSNotificationName;", "What a notification is about."),
        class(
            "@interface NSNotification : NSObject <NSCopying> { NSString *_name; id _object; NSDictionary \
             *_userInfo; }",
            "A name, a sender and a dictionary.",
            &[
                method!(
                    "+ (instancetype)notificationWithName:(NSNotificationName)name object:(id)object",
                    async |m, _class: Class, name: Id, object: Id| new(m, name, object, NIL).await
                ),
                method!(
                    "+ (instancetype)notificationWithName:(NSNotificationName)name object:(id)object \
                     userInfo:(NSDictionary *)userInfo",
                    async |m, _class: Class, name: Id, object: Id, user_info: Id| {
                        new(m, name, object, user_info).await
                    },
                ),
                method!(
                    "- (instancetype)initWithName:(NSNotificationName)name object:(id)object userInfo:(NSDictionary \
                     *)userInfo",
                    async |m, this: Id, name: Id, object: Id, user_info: Id| {
                        init(m, this, name, object, user_info).await
                    },
                ),
                method!("- (NSNotificationName)name", |m, this: Id| NAME.get(m, this)),
                method!("- (id)object", |m, this: Id| OBJECT.get(m, this)),
                method!("- (NSDictionary *)userInfo", |m, this: Id| USER_INFO.get(m, this)),
                method!("- (id)copyWithZone:(NSZone *)zone", retained_self),
                method!("- (NSString *)description", description),
                method!("- (void)dealloc", async |m, this: Id| {
                    dealloc(m, "NSNotification", this, &[NAME, OBJECT, USER_INFO]).await
                }),
            ],
        ),
        class(
            "@interface NSConcreteNotification : NSNotification",
            "The class of the notifications that Foundation makes.",
            &[],
        ),
        class(
            "@interface __NSObserver : NSObject { id _block; id _queue; }",
            "Stands for a block that observes notifications.",
            &[method!("- (void)dealloc", async |m, this: Id| dealloc(m, "__NSObserver", this, &[BLOCK, QUEUE]).await)],
        ),
        class(
            "@interface NSNotificationCenter : NSObject",
            "Calls observers before the post returns. It does not retain an observer given with a selector, but it \
             keeps a block, and all that the block captures, until the token is removed.",
            &[
                method!("+ (NSNotificationCenter *)defaultCenter", |m| {
                    if m.state::<Centers>().default.is_nil() {
                        m.state::<Centers>().default = instantiate(m, "NSNotificationCenter")?;
                    }
                    Ok(m.state::<Centers>().default)
                }),
                method!(
                    "- (void)addObserver:(id)observer selector:(SEL)selector name:(NSNotificationName)name \
                     object:(id)object",
                    async |m, this: Id, observer: Id, selector: Sel, name: Id, object: Id| {
                        let delivery = Delivery::Message(Weak::new(m, observer).await?, selector);
                        register(m, this, observer, delivery, name, object).await
                    },
                ),
                method!(
                    "- (id<NSObject>)addObserverForName:(NSNotificationName)name object:(id)object \
                     queue:(NSOperationQueue *)queue usingBlock:(void (^)(NSNotification *))block",
                    async |m, this: Id, name: Id, object: Id, queue: Id, block: Id| {
                        let (token, block) = (instantiate(m, "__NSObserver")?, blocks::copy(m, block).await?);
                        BLOCK.adopt(m, token, block).await?;
                        QUEUE.set_retained(m, token, queue).await?;
                        register(m, this, token, Delivery::Block, name, object).await.map(|()| token)
                    },
                ),
                method!("- (void)removeObserver:(id)observer", async |m, this: Id, observer: Id| {
                    remove(m, Key::Observer(this, observer, None, NIL)).await
                }),
                method!(
                    "- (void)removeObserver:(id)observer name:(NSNotificationName)name object:(id)object",
                    async |m, this: Id, observer: Id, name: Id, object: Id| {
                        let name = optional_text(m, name).await?;
                        remove(m, Key::Observer(this, observer, name.as_deref(), object)).await
                    },
                ),
                method!("- (void)postNotification:(NSNotification *)notification", post),
                method!(
                    "- (void)postNotificationName:(NSNotificationName)name object:(id)object",
                    |m, this: Id, name: Id, object: Id| {
                        m.send_for::<()>(this, "postNotificationName:object:userInfo:", (name, object, NIL))
                    }
                ),
                method!(
                    "- (void)postNotificationName:(NSNotificationName)name object:(id)object userInfo:(NSDictionary \
                     *)userInfo",
                    async |m, this: Id, name: Id, object: Id, user_info: Id| {
                        let notification = instantiate(m, "NSConcreteNotification")?;
                        init(m, notification, name, object, user_info).await?;
                        post(m, this, notification).await.and(m.release(notification).await)
                    },
                ),
                method!("- (void)dealloc", async |m, this: Id| {
                    remove(m, Key::Center(this)).await?;
                    send_super::<()>(m, "NSNotificationCenter", this, "dealloc", ()).await
                }),
            ],
        )
        .with_holds(|m, center| {
            let centers = m.peek_state::<Centers>();
            let all = centers.iter().flat_map(|centers| centers.registrations.values());
            holds(
                all.filter(|r| r.center == center && matches!(r.delivery, Delivery::Block))
                    .map(|r| ("observer", r.observer)),
            )
        })
        .with_example(
            "center = NSNotificationCenter.defaultCenter\n\
             [center addObserverForName:@\"ping\" object:nil queue:nil usingBlock:^(NSNotification *n) { \
             NSLog(@\"%@\", n.name); }];\n\
             [center postNotificationName:@\"ping\" object:nil];",
        ),
        roots(|m| {
            holds(m.peek_state::<Centers>().map(|centers| ("+[NSNotificationCenter defaultCenter]", centers.default)))
        }),
    ],
};

async fn new(m: &mut Machine<'_>, name: Id, object: Id, user_info: Id) -> Flow<Id> {
    let notification = create_autoreleased(m, "NSConcreteNotification").await?;
    init(m, notification, name, object, user_info).await
}

async fn init(m: &mut Machine<'_>, notification: Id, name: Id, object: Id, user_info: Id) -> Flow<Id> {
    NAME.set_copied(m, notification, name).await?;
    OBJECT.set_retained(m, notification, object).await?;
    USER_INFO.set_retained(m, notification, user_info).await.map(|()| notification)
}

async fn description(m: &mut Machine<'_>, notification: Id) -> Flow<Id> {
    let mut parts = Vec::new();
    for (label, field) in [("name", NAME), ("object", OBJECT), ("userInfo", USER_INFO)] {
        let value = field.get(m, notification)?;
        if !value.is_nil() {
            parts.push(format!("{label} = {}", describe(m, value).await?));
        }
    }
    string::new(m, &format!("NSConcreteNotification {notification:#x} {{{}}}", parts.join("; "))).await
}

async fn optional_text(m: &mut Machine<'_>, name: Id) -> Flow<Option<String>> {
    if name.is_nil() { Ok(None) } else { string::text(m, name).await.map(Some) }
}

async fn register(m: &mut Machine<'_>, center: Id, observer: Id, delivery: Delivery, name: Id, sender: Id) -> Flow<()> {
    let name = optional_text(m, name).await?;
    m.state::<Centers>().add(Registration { center, observer, delivery, name, sender });
    Ok(())
}

async fn remove(m: &mut Machine<'_>, key: Key<'_>) -> Flow<()> {
    let numbers = m.state::<Centers>().find(&[key]);
    let removed: Vec<_> = numbers.into_iter().filter_map(|number| m.state::<Centers>().take(number)).collect();
    for registration in removed {
        match registration.delivery {
            Delivery::Message(observer, _) => observer.destroy(m)?,
            Delivery::Block => m.release(registration.observer).await?,
        }
    }
    Ok(())
}

async fn post(m: &mut Machine<'_>, center: Id, notification: Id) -> Flow<()> {
    let (name, sender) = (m.send(notification, "name", ()).await?, m.send(notification, "object", ()).await?);
    let name = optional_text(m, name).await?;
    let keys = [None, name.as_deref()].map(|name| [NIL, sender].map(|sender| Key::Post(center, name, sender)));
    let numbers = m.state::<Centers>().find(keys.as_flattened());
    for number in numbers {
        // An earlier observer may have removed this one.
        let Some(&Registration { observer, delivery, .. }) = m.state::<Centers>().registrations.get(&number) else {
            continue;
        };
        let (observer, result) = match delivery {
            Delivery::Message(weak, selector) => {
                let observer = weak.load_retained(m).await?;
                (observer, m.send_selector(observer, selector, notification).await)
            }
            Delivery::Block => {
                let (block, queue) = (BLOCK.get(m, observer)?, QUEUE.get(m, observer)?);
                (
                    m.retain(observer).await?,
                    operation_queue::call_on(m, queue, Work::BlockWith { block, argument: notification }).await,
                )
            }
        };
        result.and(m.release(observer).await)?;
    }
    Ok(())
}
