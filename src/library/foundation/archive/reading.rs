//! NSKeyedUnarchiver.

use std::io::Cursor;
use std::rc::Rc;

use plist::{Dictionary, Value};
use rustc_hash::FxHashMap;

use super::{COLLECTIONS, archive_of, close, insecurity, open, with_coder};
use crate::library::entry::{Method, method};
use crate::library::foundation::description::check_nesting;
use crate::library::foundation::enumeration::descend;
use crate::library::foundation::{array, data, error, file, null, property_list, set, string};
use crate::library::support::{convenience, send_super};
use crate::runtime::{Address, Class, Flow, Id, NIL, words};
use crate::vm::Machine;

const CLASS: &str = "NSKeyedUnarchiver";
const CORRUPT_ARCHIVE_ERROR: i64 = 4864;

pub const METHODS: &[Method] = &[
    method!("+ (id)unarchiveObjectWithData:(NSData *)data", async |m, _class: Class, data: Id| {
        unarchived(m, data, None, Address::NULL).await
    }),
    method!(
        "+ (id)unarchivedObjectOfClass:(Class)cls fromData:(NSData *)data error:(NSError **)error",
        async |m, _class: Class, expected: Class, data: Id, error: Address| {
            unarchived(m, data, Some(vec![expected]), error).await
        }
    ),
    method!(
        "+ (id)unarchivedObjectOfClasses:(NSSet *)classes fromData:(NSData *)data error:(NSError **)error",
        async |m, _class: Class, classes: Id, data: Id, error: Address| {
            let classes = classes_in(m, classes).await?;
            unarchived(m, data, Some(classes), error).await
        }
    ),
    method!("+ (id)unarchiveObjectWithFile:(NSString *)path", async |m, _class: Class, path: Id| {
        let Some(bytes) = file::read(m, path).await? else { return Ok(NIL) };
        let data = data::new(m, &bytes).await?;
        unarchived(m, data, None, Address::NULL).await
    }),
    method!("- (instancetype)initForReadingWithData:(NSData *)data", initialize),
    method!("- (void)finishDecoding", |m, this: Id| {
        close::<Archive>(m, this);
        Ok(())
    }),
    method!("- (void)dealloc", async |m, this: Id| {
        close::<Archive>(m, this);
        send_super::<()>(m, CLASS, this, "dealloc", ()).await
    }),
    method!("- (BOOL)containsValueForKey:(NSString *)key", async |m, this: Id, key: Id| {
        Ok(value(m, this, key).await?.is_some())
    }),
    method!("- (id)decodeObjectForKey:(NSString *)key", decode),
    method!(
        "- (id)decodeObjectOfClass:(Class)cls forKey:(NSString *)key",
        async |m, this: Id, class: Class, key: Id| decode_among(m, this, key, vec![class]).await
    ),
    method!(
        "- (id)decodeObjectOfClasses:(NSSet *)classes forKey:(NSString *)key",
        async |m, this: Id, classes: Id, key: Id| {
            let classes = classes_in(m, classes).await?;
            decode_among(m, this, key, classes).await
        }
    ),
    method!("- (BOOL)decodeBoolForKey:(NSString *)key", async |m, this: Id, key: Id| {
        let number = decode(m, this, key).await?;
        m.send_for::<bool>(number, "boolValue", ()).await
    }),
    method!("- (int64_t)decodeInt64ForKey:(NSString *)key", async |m, this: Id, key: Id| {
        let number = decode(m, this, key).await?;
        m.send_for::<i64>(number, "longLongValue", ()).await
    }),
    method!("- (double)decodeDoubleForKey:(NSString *)key", async |m, this: Id, key: Id| {
        let number = decode(m, this, key).await?;
        m.send_for::<f64>(number, "doubleValue", ()).await
    }),
];

#[derive(Clone, Default)]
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

async fn classes_in(m: &mut Machine<'_>, set: Id) -> Flow<Vec<Class>> {
    Ok(set::elements(m, set).await?.into_iter().map(Id::as_class).collect())
}

async fn unarchived(m: &mut Machine<'_>, data: Id, allowed: Option<Vec<Class>>, error: Address) -> Flow<Id> {
    let Some(archive) = Archive::read(data::bytes(m, data).await?) else {
        return error::fail(m, error, CORRUPT_ARCHIVE_ERROR, Some("the data is not a keyed archive")).await;
    };
    let key = m.string_literal("root")?;
    let (archive, root) =
        with_coder(m, CLASS, Archive { allowed, ..archive }, async |m, coder| decode(m, coder, key).await).await?;
    match archive.problem {
        Some(problem) => error::fail(m, error, CORRUPT_ARCHIVE_ERROR, Some(&problem)).await,
        None => Ok(root),
    }
}

async fn initialize(m: &mut Machine<'_>, this: Id, data: Id) -> Flow<Id> {
    match Archive::read(data::bytes(m, data).await?) {
        Some(archive) => Ok(open(m, this, archive)),
        None => m.release(this).await.map(|()| NIL),
    }
}

async fn value(m: &mut Machine<'_>, coder: Id, key: Id) -> Flow<Option<Value>> {
    let key = string::text(m, key).await?;
    Ok(archive_of::<Archive>(m, coder)?.fields.get(&key).cloned())
}

async fn decode(m: &mut Machine<'_>, coder: Id, key: Id) -> Flow<Id> {
    let value = value(m, coder, key).await?;
    object_or_nil(m, coder, value.as_ref(), 0).await
}

/// Decodes with other classes allowed meanwhile, if the coding is secure at all.
async fn decode_among(m: &mut Machine<'_>, coder: Id, key: Id, classes: Vec<Class>) -> Flow<Id> {
    let outer = archive_of::<Archive>(m, coder)?.allowed.as_mut().map(|allowed| std::mem::replace(allowed, classes));
    let object = decode(m, coder, key).await?;
    archive_of::<Archive>(m, coder)?.allowed = outer;
    Ok(object)
}

fn refuse(m: &mut Machine<'_>, coder: Id, problem: String) -> Flow<Id> {
    archive_of::<Archive>(m, coder)?.problem.get_or_insert(problem);
    Ok(NIL)
}

async fn object_or_nil(m: &mut Machine<'_>, coder: Id, value: Option<&Value>, level: usize) -> Flow<Id> {
    let Some(value) = value else { return Ok(NIL) };
    descend(object(m, coder, value, level)).await
}

/// Decodes a value, or the object that it refers to. `level` counts the collections around it.
async fn object(m: &mut Machine<'_>, coder: Id, value: &Value, level: usize) -> Flow<Id> {
    check_nesting(level)?;
    match value {
        Value::Uid(place) => object_at(m, coder, place.get(), level).await,
        Value::Array(values) => {
            let mut elements = Vec::new();
            for value in values {
                elements.push(descend(object(m, coder, value, level + 1)).await?);
            }
            elements.retain(|element| !element.is_nil());
            array::new(m, &elements).await
        }
        plain => property_list::object(m, plain, level).await,
    }
}

/// The object at a place in `$objects`, which is decoded the first time.
async fn object_at(m: &mut Machine<'_>, coder: Id, place: u64, level: usize) -> Flow<Id> {
    if let Some(&object) = archive_of::<Archive>(m, coder)?.decoded.get(&place) {
        return Ok(object);
    }
    let objects = Rc::clone(&archive_of::<Archive>(m, coder)?.objects);
    let at = |place: u64| objects.get(usize::try_from(place).ok()?);
    let class_name = |fields: &Dictionary| {
        at(fields.get("$class")?.as_uid()?.get())?.as_dictionary()?.get("$classname")?.as_string()
    };
    let object = match at(place) {
        Some(Value::Dictionary(fields)) => {
            instance(m, coder, place, class_name(fields).unwrap_or_default(), fields, level).await?
        }
        Some(plain) => property_list::object(m, plain, level).await?,
        None => refuse(m, coder, format!("the archive has no object {place}"))?,
    };
    archive_of::<Archive>(m, coder)?.decoded.insert(place, object);
    Ok(object)
}

async fn instance(
    m: &mut Machine<'_>,
    coder: Id,
    place: u64,
    name: &str,
    fields: &Dictionary,
    level: usize,
) -> Flow<Id> {
    let Some(class) = m.rt.look_up_class(m, name)? else {
        return refuse(m, coder, format!("there is no class {name}"));
    };
    let allowed = archive_of::<Archive>(m, coder)?.allowed.clone();
    let is_expected =
        |allowed: &Vec<Class>| allowed.iter().any(|&kind| m.rt.inherits_from(class, kind).unwrap_or(false));
    if name != "NSMutableString" && !allowed.as_ref().is_none_or(is_expected) {
        return refuse(m, coder, format!("{name} is not among the allowed classes"));
    }
    let mut field = async |key| object_or_nil(m, coder, fields.get(key), level).await;
    let (initializer, arguments) = match name {
        "NSNull" => return null(m),
        "NSDate" => {
            let time = fields.get("NS.time").and_then(Value::as_real).unwrap_or_default();
            ("initWithTimeIntervalSinceReferenceDate:", words![time].to_vec())
        }
        "NSMutableString" => ("initWithString:", words![field("NS.string").await?].to_vec()),
        "NSDictionary" | "NSMutableDictionary" => {
            ("initWithObjects:forKeys:", words![field("NS.objects").await?, field("NS.keys").await?].to_vec())
        }
        _ if COLLECTIONS.contains(&name) => ("initWithArray:", words![field("NS.objects").await?].to_vec()),
        _ => match if allowed.is_some() { insecurity(m, class).await? } else { None } {
            Some(problem) => return refuse(m, coder, problem),
            None => return own_instance(m, coder, place, class, fields).await,
        },
    };
    if archive_of::<Archive>(m, coder)?.problem.is_some() {
        return Ok(NIL);
    }
    convenience(m, class, initializer, &arguments[..]).await
}

/// The object can be referred to while it is still decoding itself.
async fn own_instance(m: &mut Machine<'_>, coder: Id, place: u64, class: Class, fields: &Dictionary) -> Flow<Id> {
    let allocated = m.alloc(class).await?;
    archive_of::<Archive>(m, coder)?.decoded.insert(place, allocated);
    let outer = std::mem::replace(&mut archive_of::<Archive>(m, coder)?.fields, fields.clone());
    let object = m.send(allocated, "initWithCoder:", coder).await?;
    archive_of::<Archive>(m, coder)?.fields = outer;
    m.autorelease(object).await
}
