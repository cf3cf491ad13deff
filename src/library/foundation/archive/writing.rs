//! NSKeyedArchiver.

use plist::{Dictionary, Uid, Value};
use rustc_hash::FxHashMap;

use super::{COLLECTIONS, archive_of, close, insecurity, open, with_coder};
use crate::library::entry::{Method, method};
use crate::library::foundation::description::check_nesting;
use crate::library::foundation::enumeration::descend;
use crate::library::foundation::{array, data, dictionary, error, exception, file, null, number, set, string};
use crate::library::support::{Field, dealloc, field, is_kind_of};
use crate::runtime::{Address, Class, Flow, Id, NIL};
use crate::vm::Machine;

const CLASS: &str = "NSKeyedArchiver";
const OUTPUT: Field<Id> = field!(CLASS, "_output");
const INVALID_VALUE_ERROR: i64 = 4866;

pub const METHODS: &[Method] = &[
    method!("+ (NSData *)archivedDataWithRootObject:(id)root", async |m, _class: Class, root: Id| {
        archived(m, root, false, Address::NULL).await
    }),
    method!(
        "+ (NSData *)archivedDataWithRootObject:(id)root requiringSecureCoding:(BOOL)isSecure error:(NSError **)error",
        async |m, _class: Class, root: Id, is_secure: bool, error: Address| archived(m, root, is_secure, error).await,
    ),
    method!(
        "+ (BOOL)archiveRootObject:(id)root toFile:(NSString *)path",
        async |m, _class: Class, root: Id, path: Id| {
            let data = archived(m, root, false, Address::NULL).await?;
            file::write(m, path, data).await
        }
    ),
    method!("- (instancetype)initForWritingWithMutableData:(NSMutableData *)data", async |m, this: Id, data: Id| {
        OUTPUT.set_retained(m, this, data).await?;
        Ok(open(m, this, Archive::new(false)))
    }),
    method!("- (instancetype)initRequiringSecureCoding:(BOOL)isSecure", |m, this: Id, is_secure: bool| {
        Ok(open(m, this, Archive::new(is_secure)))
    }),
    method!("- (void)finishEncoding", async |m, this: Id| finish(m, this).await.map(drop)),
    method!("- (NSData *)encodedData", finish),
    method!("- (void)dealloc", async |m, this: Id| {
        close::<Archive>(m, this);
        dealloc(m, CLASS, this, &[OUTPUT]).await
    }),
    method!("- (void)encodeObject:(id)object forKey:(NSString *)key", async |m, this: Id, object: Id, key: Id| {
        let value = reference(m, this, object, 0).await?;
        put(m, this, key, value).await
    }),
    method!("- (void)encodeBool:(BOOL)value forKey:(NSString *)key", async |m, this: Id, value: bool, key: Id| {
        put(m, this, key, value.into()).await
    }),
    method!("- (void)encodeInt64:(int64_t)value forKey:(NSString *)key", async |m, this: Id, value: i64, key: Id| {
        put(m, this, key, value.into()).await
    }),
    method!("- (void)encodeDouble:(double)value forKey:(NSString *)key", async |m, this: Id, value: f64, key: Id| {
        put(m, this, key, value.into()).await
    }),
];

#[derive(Clone, Default)]
struct Archive {
    objects: Vec<Value>,
    places: FxHashMap<Id, u64>,
    /// Of the object that is encoding itself.
    fields: Dictionary,
    is_secure: bool,
    problem: Option<String>,
}

impl Archive {
    fn new(is_secure: bool) -> Self {
        Self { objects: vec!["$null".into()], places: [(NIL, 0)].into_iter().collect(), is_secure, ..Self::default() }
    }

    /// The bytes, or what went wrong. The fields that no object owns are the archive's top.
    fn finish(self) -> Result<Vec<u8>, String> {
        let parts: [(_, Value); 4] = [
            ("$version", 100_000.into()),
            ("$archiver", "NSKeyedArchiver".into()),
            ("$top", self.fields.into()),
            ("$objects", self.objects.into()),
        ];
        let mut bytes = Vec::new();
        Value::from(Dictionary::from_iter(parts))
            .to_writer_binary(&mut bytes)
            .map_err(|failure| failure.to_string())?;
        self.problem.map_or(Ok(bytes), Err)
    }

    fn add(&mut self, value: Value) -> u64 {
        self.objects.push(value);
        self.objects.len() as u64 - 1
    }

    /// Gives an object its place before it is encoded, so that its parts can refer back to it.
    fn reserve_place(&mut self, object: Id) -> u64 {
        let place = self.add(false.into());
        self.places.insert(object, place);
        place
    }
}

async fn archived(m: &mut Machine<'_>, root: Id, is_secure: bool, error: Address) -> Flow<Id> {
    let (mut archive, root) =
        with_coder(m, CLASS, Archive::new(is_secure), async |m, coder| reference(m, coder, root, 0).await).await?;
    archive.fields.insert("root".into(), root);
    match archive.finish() {
        Ok(bytes) => data::new(m, &bytes).await,
        Err(problem) => error::fail(m, error, INVALID_VALUE_ERROR, Some(&problem)).await,
    }
}

/// Gives the coder's data, which is written the first time.
async fn finish(m: &mut Machine<'_>, coder: Id) -> Flow<Id> {
    let output = OUTPUT.get_or_new(m, coder, "NSMutableData").await?;
    match close::<Archive>(m, coder).map(Archive::finish) {
        Some(Ok(bytes)) => data::append_all(m, output, Some(bytes)).await,
        Some(Err(problem)) => exception::raise(m, "NSInvalidArchiveOperationException", &problem),
        None => Ok(output),
    }
}

async fn put(m: &mut Machine<'_>, coder: Id, key: Id, value: Value) -> Flow<()> {
    let key = string::text(m, key).await?;
    archive_of::<Archive>(m, coder)?.fields.insert(key, value);
    Ok(())
}

/// Encodes an object the first time, and gives its place. `level` counts the collections around it.
async fn reference(m: &mut Machine<'_>, coder: Id, object: Id, level: usize) -> Flow<Value> {
    check_nesting(level)?;
    if let Some(&place) = archive_of::<Archive>(m, coder)?.places.get(&object) {
        return Ok(Value::Uid(Uid::new(place)));
    }
    let place = archive_of::<Archive>(m, coder)?.reserve_place(object);
    let value = encoded(m, coder, object, level).await?;
    archive_of::<Archive>(m, coder)?.objects[place as usize] = value;
    Ok(Value::Uid(Uid::new(place)))
}

async fn encoded(m: &mut Machine<'_>, coder: Id, object: Id, level: usize) -> Flow<Value> {
    let (class, mut fields): (String, Dictionary) = if is_kind_of(m, object, "NSString")? {
        let text = Value::from(string::text(m, object).await?);
        if !string::is_mutable(m, object)? {
            return Ok(text);
        }
        ("NSMutableString".into(), Dictionary::from_iter([("NS.string", text)]))
    } else if is_kind_of(m, object, "NSNumber")? {
        return number::plist_value(m, object).await;
    } else if is_kind_of(m, object, "NSData")? {
        return Ok(Value::Data(data::bytes(m, object).await?));
    } else if is_kind_of(m, object, "NSDate")? {
        let time = m.send_for::<f64>(object, "timeIntervalSinceReferenceDate", ()).await?;
        ("NSDate".into(), Dictionary::from_iter([("NS.time", time)]))
    } else if object == null(m)? {
        ("NSNull".into(), Dictionary::new())
    } else if let Some(class) = collection_class(m, object)? {
        (class.into(), collection_fields(m, coder, object, class, level + 1).await?)
    } else {
        own_fields(m, coder, object).await?
    };
    let class = archive_of::<Archive>(m, coder)?.add(Dictionary::from_iter([("$classname", class)]).into());
    fields.insert("$class".into(), Value::Uid(Uid::new(class)));
    Ok(fields.into())
}

fn collection_class(m: &mut Machine<'_>, object: Id) -> Flow<Option<&'static str>> {
    COLLECTIONS
        .into_iter()
        .find_map(|class| is_kind_of(m, object, class).map(|is| is.then_some(class)).transpose())
        .transpose()
}

async fn collection_fields(
    m: &mut Machine<'_>,
    coder: Id,
    collection: Id,
    class: &str,
    level: usize,
) -> Flow<Dictionary> {
    let lists = if class.ends_with("Dictionary") {
        let (keys, values) = dictionary::entries(m, collection).await?.into_iter().unzip();
        vec![("NS.keys", keys), ("NS.objects", values)]
    } else if class.ends_with("Set") {
        vec![("NS.objects", set::elements(m, collection).await?)]
    } else {
        vec![("NS.objects", array::elements(m, collection).await?)]
    };
    let mut fields = Dictionary::new();
    for (key, objects) in lists {
        let mut references = Vec::new();
        for object in objects {
            references.push(descend(reference(m, coder, object, level)).await?);
        }
        fields.insert(key.into(), references.into());
    }
    Ok(fields)
}

/// The name of an object's class, and what it encodes.
async fn own_fields(m: &mut Machine<'_>, coder: Id, object: Id) -> Flow<(String, Dictionary)> {
    let class = m.send_for::<Class>(object, "classForCoder", ()).await?;
    let is_secure = archive_of::<Archive>(m, coder)?.is_secure;
    if is_secure && let Some(problem) = insecurity(m, class).await? {
        archive_of::<Archive>(m, coder)?.problem.get_or_insert(problem);
        return Ok(Default::default());
    }
    let outer = std::mem::take(&mut archive_of::<Archive>(m, coder)?.fields);
    m.send_for::<()>(object, "encodeWithCoder:", coder).await?;
    Ok((m.rt.class_name(class), std::mem::replace(&mut archive_of::<Archive>(m, coder)?.fields, outer)))
}
