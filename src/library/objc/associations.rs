//! Associated objects.

use crate::library::entry::{Module, declare, function};
use crate::runtime::{Address, Id, Policy};

pub const MODULE: Module = Module {
    title: "Associated objects",
    entries: &[
        declare(
            "typedef enum objc_AssociationPolicy : unsigned long { OBJC_ASSOCIATION_ASSIGN = 0, \
             OBJC_ASSOCIATION_RETAIN_NONATOMIC = 1, OBJC_ASSOCIATION_COPY_NONATOMIC = 3, OBJC_ASSOCIATION_RETAIN = \
             01401, OBJC_ASSOCIATION_COPY = 01403 } objc_AssociationPolicy;",
            "How an associated value is held. ASSIGN is not weak: it dangles once the value is freed. The two atomic \
             policies also retain and autorelease the value on each get.",
        )
        .with_example(
            "owner = [NSObject new]\nassoc set owner tag [NSMutableString stringWithString:@\"red\"] \
             OBJC_ASSOCIATION_COPY\nassoc owner",
        ),
        function!(
            "void objc_setAssociatedObject(id object, const void *key, id value, objc_AssociationPolicy policy)",
            "Keeps a value for an object under a key, which is compared by address. A nil value removes the key. \
             Values are released when the object dies.",
            |m, object: Id, key: Address, value: Id, policy: u32| {
                m.set_association(object, key.0, value, Policy(policy))
            },
        )
        .with_example(
            "static char key;\nowner = [NSObject new]\nobjc_setAssociatedObject(owner, &key, @\"tag\", \
             OBJC_ASSOCIATION_COPY_NONATOMIC);\nassoc owner",
        ),
        function!(
            "id objc_getAssociatedObject(id object, const void *key)",
            "The value under a key, or nil.",
            |m, object: Id, key: Address| m.get_association(object, key.0, m.callers_claim()),
        )
        .with_example(
            "owner = [NSObject new]\nassoc set owner tag @\"red\"\nobjc_getAssociatedObject(owner, @selector(tag))",
        ),
        function!(
            "void objc_removeAssociatedObjects(id object)",
            "Removes all of an object's associations, other people's too.",
            async |m, object: Id| {
                m.check_associations_removal(object)?;
                m.rt.remove_associations(m, object).await
            },
        ),
    ],
};
