//! NSProcessInfo, as far as it can answer with nothing of the host's.

use super::cluster::{IMMORTAL, shared};
use super::{dictionary, string};
use crate::library::entry::{Module, class, method};
use crate::runtime::{Flow, Id};
use crate::vm::Machine;

const CLASS: &str = "NSProcessInfo";

/// Kept outside the object, so that threads which ask at once do not race.
#[derive(Clone, Default)]
struct StringsMade(u64);

pub const MODULE: Module = Module {
    title: "The process",
    entries: &[
        class(
            "@interface NSProcessInfo : NSObject { NSUInteger _reserved; }",
            "The environment is empty. Unique strings are counted, so every run gives the same ones.",
            &[
                method!("+ (NSProcessInfo *)processInfo", |m| shared(m, CLASS, 0)),
                method!("- (NSDictionary<NSString *, NSString *> *)environment", async |m| {
                    dictionary::new(m, &[]).await
                }),
                method!("- (NSString *)globallyUniqueString", unique_string),
            ],
        ),
        class("@interface NSProcessInfo (Immortal)", "", IMMORTAL),
    ],
};

async fn unique_string(m: &mut Machine<'_>, _: Id) -> Flow<Id> {
    m.state::<StringsMade>().0 += 1;
    let count = m.state::<StringsMade>().0;
    string::new(m, &format!("00000000-0000-4000-8000-000000000000-1-{count:016X}")).await
}
