//! NSKeyedUnarchiver.

use std::io::Cursor;
use std::rc::Rc;

use plist::{Dictionary, Value};
use rustc_hash::FxHashMap;

use super::{COLLECTIONS, archive_of, close, insecurity, open, unless_refused, with_coder};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Method, method};
use crate::library::foundation::description::check_nesting;
use crate::library::foundation::{array, data, file, null, property_list, set, string};
use crate::library::support::{alloc_init, autorelease, release, send_super};
use crate::runtime::{Address, Class, Flow, Id, NIL, Word};

const CLASS: &str = "NSKeyedUnarchiver";
const CORRUPT_ARCHIVE_ERROR: Word = 4864;

pub const METHODS: &[Method] = &[
    method("+ (id)unarchiveObjectWithData:(NSData *)data", |m, a| unarchived(m, a[2], None, 0)),
    method("+ (id)unarchivedObjectOfClass:(Class)cls fromData:(NSData *)data error:(NSError **)error", |m, a| {
        unarchived(m, a[3], Some(vec![a[2]]), a[4])
    }),
    method(
        "+ (id)unarchivedObjectOfClasses:(NSSet *)classes fromData:(NSData *)data error:(NSError **)error",
        |m, a| set::elements(m, a[2]).and_then(|classes| unarchived(m, a[3], Some(classes), a[4])),
    ),
    method("+ (id)unarchiveObjectWithFile:(NSString *)path", |m, a| match file::read(m, a[2])? {
        Some(bytes) => data::new(m, &bytes).and_then(|data| unarchived(m, data, None, 0)),
        None => Ok(NIL),
    }),
    method("- (instancetype)initForReadingWithData:(NSData *)data", initialize),
    method("- (void)finishDecoding", |m, a| {
        close::<Archive>(m, a[0]);
        Ok(0)
    }),
    method("- (void)dealloc", |m, a| {
        close::<Archive>(m, a[0]);
        send_super(m, CLASS, a[0], "dealloc", &[])
    }),
    method("- (BOOL)containsValueForKey:(NSString *)key", |m, a| Ok(value(m, a[0], a[2])?.is_some().into())),
    method("- (id)decodeObjectForKey:(NSString *)key", |m, a| decode(m, a[0], a[2])),
    method("- (id)decodeObjectOfClass:(Class)cls forKey:(NSString *)key", |m, a| decode_among(m, a, vec![a[2]])),
    method("- (id)decodeObjectOfClasses:(NSSet *)classes forKey:(NSString *)key", |m, a| {
        set::elements(m, a[2]).and_then(|classes| decode_among(m, a, classes))
    }),
    method("- (BOOL)decodeBoolForKey:(NSString *)key", |m, a| {
        decode(m, a[0], a[2]).and_then(|n| m.send(n, "boolValue", &[]))
    }),
    method("- (int64_t)decodeInt64ForKey:(NSString *)key", |m, a| {
        decode(m, a[0], a[2]).and_then(|n| m.send(n, "longLongValue", &[]))
    }),
    method("- (double)decodeDoubleForKey:(NSString *)key", |m, a| {
        decode(m, a[0], a[2]).and_then(|n| m.send(n, "doubleValue", &[]))
    }),
];

#[derive(Default)]
struct Archive {
    objects: Rc<[Value]>,
    decoded: FxHashMap<u64, Id>,
    /// Of the object that is decoding itself.
    fields: Dictionary,
    /// The classes that secure coding expects just now.
    allowed: Option<Vec<Class>>,
    problem: Option<String>,
}

impl Archive {
    fn read(bytes: Vec<u8>) -> Option<Self> {
        let mut parts = Value::from_reader(Cursor::new(bytes)).ok()?.into_dictionary()?;
        let (objects, fields) =
            (parts.remove("$objects")?.into_array()?.into(), parts.remove("$top")?.into_dictionary()?);
        Some(Self { objects, fields, decoded: [(0, NIL)].into_iter().collect(), ..Self::default() })
    }
}

fn not_an_archive(m: &mut Machine<'_>, error: Address) -> Flow<Id> {
    unless_refused(m, NIL, Some("the data is not a keyed archive".into()), error, CORRUPT_ARCHIVE_ERROR)
}

fn unarchived(m: &mut Machine<'_>, data: Id, allowed: Option<Vec<Class>>, error: Address) -> Flow<Id> {
    let Some(archive) = Archive::read(data::bytes(m, data)?) else { return not_an_archive(m, error) };
    let key = m.string_literal("root")?;
    let (archive, root) = with_coder(m, CLASS, Archive { allowed, ..archive }, |m, coder| decode(m, coder, key))?;
    unless_refused(m, root, archive.problem, error, CORRUPT_ARCHIVE_ERROR)
}

fn initialize(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Id> {
    match Archive::read(data::bytes(m, a[2])?) {
        Some(archive) => Ok(open(m, a[0], archive)),
        None => release(m, a[0]).map(|_| NIL),
    }
}

fn value(m: &mut Machine<'_>, coder: Id, key: Id) -> Flow<Option<Value>> {
    let key = string::text(m, key)?;
    Ok(archive_of::<Archive>(m, coder)?.fields.get(&key).cloned())
}

fn decode(m: &mut Machine<'_>, coder: Id, key: Id) -> Flow<Id> {
    value(m, coder, key)?.map_or(Ok(NIL), |value| object(m, coder, &value, 0))
}

fn decode_among(m: &mut Machine<'_>, a: &Arguments<'_>, classes: Vec<Class>) -> Flow<Id> {
    let allowed = &mut archive_of::<Archive>(m, a[0])?.allowed;
    let outer = allowed.as_mut().map(|allowed| std::mem::replace(allowed, classes));
    let object = decode(m, a[0], a[3])?;
    archive_of::<Archive>(m, a[0])?.allowed = outer;
    Ok(object)
}

fn refuse(m: &mut Machine<'_>, coder: Id, problem: String) -> Flow<Id> {
    archive_of::<Archive>(m, coder)?.problem.get_or_insert(problem);
    Ok(NIL)
}

/// Decodes a value, or the object that it refers to. `level` counts the collections around it.
fn object(m: &mut Machine<'_>, coder: Id, value: &Value, level: usize) -> Flow<Id> {
    check_nesting(level)?;
    let place = match value {
        Value::Uid(place) => place.get(),
        Value::Array(values) => {
            let elements = values.iter().map(|value| object(m, coder, value, level + 1)).collect::<Flow<Vec<_>>>()?;
            return array::new(m, &elements.into_iter().filter(|&element| element != NIL).collect::<Vec<_>>());
        }
        plain => return property_list::object(m, plain, level),
    };
    let archive = archive_of::<Archive>(m, coder)?;
    if let Some(&object) = archive.decoded.get(&place) {
        return Ok(object);
    }
    let objects = Rc::clone(&archive.objects);
    let at = |place: u64| objects.get(usize::try_from(place).ok()?);
    let class_name = |fields: &Dictionary| {
        at(fields.get("$class")?.as_uid()?.get())?.as_dictionary()?.get("$classname")?.as_string()
    };
    let object = match at(place) {
        Some(Value::Dictionary(fields)) => {
            instance(m, coder, place, class_name(fields).unwrap_or_default(), fields, level)?
        }
        Some(plain) => property_list::object(m, plain, level)?,
        None => refuse(m, coder, format!("the archive has no object {place}"))?,
    };
    archive_of::<Archive>(m, coder)?.decoded.insert(place, object);
    Ok(object)
}

fn instance(m: &mut Machine<'_>, coder: Id, place: u64, name: &str, fields: &Dictionary, level: usize) -> Flow<Id> {
    let Some(class) = m.rt.look_up_class(m, name)? else {
        return refuse(m, coder, format!("there is no class {name}"));
    };
    let allowed = archive_of::<Archive>(m, coder)?.allowed.clone();
    let is_expected =
        |allowed: &Vec<Class>| allowed.iter().any(|&kind| m.rt.inherits_from(class, kind).unwrap_or(false));
    if name != "NSMutableString" && !allowed.as_ref().is_none_or(is_expected) {
        return refuse(m, coder, format!("{name} is not among the allowed classes"));
    }
    let mut field = |key| fields.get(key).map_or(Ok(NIL), |value| object(m, coder, value, level));
    let (initializer, arguments) = match name {
        "NSNull" => return null(m),
        "NSDate" => {
            let time = fields.get("NS.time").and_then(Value::as_real).unwrap_or_default();
            ("initWithTimeIntervalSinceReferenceDate:", vec![time.to_bits()])
        }
        "NSMutableString" => ("initWithString:", vec![field("NS.string")?]),
        "NSDictionary" | "NSMutableDictionary" => {
            ("initWithObjects:forKeys:", vec![field("NS.objects")?, field("NS.keys")?])
        }
        _ if COLLECTIONS.contains(&name) => ("initWithArray:", vec![field("NS.objects")?]),
        _ => match if allowed.is_some() { insecurity(m, class)? } else { None } {
            Some(problem) => return refuse(m, coder, problem),
            None => return own_instance(m, coder, place, class, fields),
        },
    };
    if archive_of::<Archive>(m, coder)?.problem.is_some() {
        return Ok(NIL);
    }
    alloc_init(m, class, initializer, &arguments).and_then(|object| autorelease(m, object))
}

/// The object can be referred to while it is still decoding itself.
fn own_instance(m: &mut Machine<'_>, coder: Id, place: u64, class: Class, fields: &Dictionary) -> Flow<Id> {
    let allocated = m.rt.alloc(m, class)?;
    let archive = archive_of::<Archive>(m, coder)?;
    archive.decoded.insert(place, allocated);
    let outer = std::mem::replace(&mut archive.fields, fields.clone());
    let object = m.send(allocated, "initWithCoder:", &[coder])?;
    archive_of::<Archive>(m, coder)?.fields = outer;
    autorelease(m, object)
}
