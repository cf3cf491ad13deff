//! Files. Those beside the script can be read. What a program writes stays in its own heap, and never reaches the host.

use std::collections::BTreeMap;

use super::cluster::{IMMORTAL, shared};
use super::{array, data, dictionary, error, string};
use crate::library::entry::{Module, class, declare, function, method, roots, string_constant};
use crate::library::libc::checked_length;
use crate::library::support::{Field, field, holds};
use crate::library::{host_file_exists, read_host_file};
use crate::runtime::{Address, Class, ClassOrigin, Fault, Flow, Id, NIL};
use crate::vm::Machine;

const HOME: &str = "/Users/objcrt";
const STANDARD_FOLDERS: [&str; 5] =
    ["tmp/", "Documents/", "Library/Caches/", "Library/Preferences/", "Library/Application Support/"];
const NO_SUCH_FILE_ERROR: i64 = 4;
const IS_FRAMEWORK: Field<u64> = field!("NSBundle", "_isFramework");
/// The values of `_isFramework` in NSBundle's two instances.
const MAIN: u64 = 0;
const FRAMEWORK: u64 = 1;

/// Each path's contents, as a retained NSData.
#[derive(Clone, Default)]
struct Written(BTreeMap<String, Id>);

pub const MODULE: Module = Module {
    title: "Files",
    entries: &[
        class(
            "@interface NSBundle : NSObject { NSUInteger _isFramework; }",
            "The main bundle is the script's folder. Nothing outside it or an `-I` folder can be read. One other \
             bundle stands for all of Apple's frameworks.",
            &[
                method!("+ (NSBundle *)mainBundle", |m| shared(m, "NSBundle", MAIN)),
                method!("+ (NSBundle *)bundleForClass:(Class)cls", |m, _: Class, other: Class| {
                    let is_apples = m.rt.class_origin(other) == Some(ClassOrigin::System);
                    shared(m, "NSBundle", if is_apples { FRAMEWORK } else { MAIN })
                }),
                method!("- (NSString *)bundleIdentifier", |m, this: Id| match IS_FRAMEWORK.get(m, this)? {
                    MAIN => Ok(NIL),
                    _ => Err(Fault::Unmodelled("the identifier of a framework's bundle".into()).into()),
                }),
                method!("- (NSString *)bundlePath", bundle_path),
                method!("- (NSString *)resourcePath", bundle_path),
                method!("- (NSDictionary<NSString *, id> *)infoDictionary", async |m| dictionary::new(m, &[]).await),
                method!(
                    "- (NSString *)pathForResource:(NSString *)name ofType:(NSString *)extension",
                    path_for_resource,
                ),
            ],
        ),
        string_constant("NSString *const NSBundleDidLoadNotification", "NSBundleDidLoadNotification"),
        class("@interface NSBundle (Immortal)", "", IMMORTAL),
        class(
            "@interface NSFileManager : NSObject",
            "Only files that the program wrote can be removed.",
            &[
                method!("+ (NSFileManager *)defaultManager", |m| shared(m, "NSFileManager", 0)),
                method!("- (BOOL)fileExistsAtPath:(NSString *)path", async |m, _: Id, path: Id| {
                    let text = string::text(m, path).await?;
                    Ok(!path.is_nil() && (is_in_memory(m, &text) || host_file_exists(m, &text)?))
                }),
                method!(
                    "- (BOOL)removeItemAtPath:(NSString *)path error:(NSError **)error",
                    async |m, _: Id, path: Id, error: Address| {
                        let path = string::text(m, path).await?;
                        let removed = m.state::<Written>().0.remove(&path);
                        match removed {
                            Some(contents) => m.release(contents).await.map(|()| true),
                            None => error::fail(m, error, NO_SUCH_FILE_ERROR, None).await.map(|_| false),
                        }
                    }
                ),
            ],
        ),
        class("@interface NSFileManager (Immortal)", "", IMMORTAL),
        declare(
            "typedef enum : NSUInteger { NSLibraryDirectory = 5, NSDocumentDirectory = 9, NSCachesDirectory = 13, \
             NSApplicationSupportDirectory = 14 } NSSearchPathDirectory;",
            "",
        ),
        declare(
            "typedef enum : NSUInteger { NSUserDomainMask = 1, NSAllDomainsMask = 0xffff } NSSearchPathDomainMask;",
            "",
        ),
        function!("NSString *NSHomeDirectory(void)", "A made-up path.", |m| string::new(m, HOME)),
        function!("NSString *NSTemporaryDirectory(void)", "A made-up path.", |m| {
            string::new(m, &format!("{HOME}/tmp/"))
        }),
        function!(
            "NSArray<NSString *> *NSSearchPathForDirectoriesInDomains(NSSearchPathDirectory directory, \
             NSSearchPathDomainMask domains, BOOL expands)",
            "One made-up path.",
            search_paths,
        ),
        roots(|m| {
            holds(m.peek_state::<Written>().iter().flat_map(|all| all.0.values()).map(|id| ("a written file", *id)))
        }),
    ],
};

/// Whether the path is a standard folder, a file that the program wrote, or a folder that holds one of those.
fn is_in_memory(m: &mut Machine<'_>, path: &str) -> bool {
    let standard = STANDARD_FOLDERS.map(|folder| format!("{HOME}/{folder}"));
    let folder = format!("{}/", path.trim_end_matches('/'));
    let written = &m.state::<Written>().0;
    let mut known = standard.iter().chain(written.range(folder.clone()..).next().map(|(path, _)| path));
    written.contains_key(path) || (!path.is_empty() && known.any(|known| known.starts_with(&folder)))
}

async fn bundle_path(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    let is_main = IS_FRAMEWORK.get(m, this)? == MAIN;
    string::new(m, if is_main { "." } else { "/System/Library/Frameworks/Foundation.framework" }).await
}

async fn search_paths(m: &mut Machine<'_>, directory: u64, _domains: u64, expands: bool) -> Flow<Id> {
    let folder = match directory {
        5 => "Library",
        9 => "Documents",
        13 => "Library/Caches",
        14 => "Library/Application Support",
        other => return Err(Fault::Unmodelled(format!("the search path directory {other}")).into()),
    };
    let path = string::new(m, &format!("{}/{folder}", if expands { HOME } else { "~" })).await?;
    array::new(m, &[path]).await
}

/// The path is relative to the script's folder, so that it is the same on every host.
async fn path_for_resource(m: &mut Machine<'_>, _: Id, name: Id, extension: Id) -> Flow<Id> {
    let (name, extension) = (string::text(m, name).await?, string::text(m, extension).await?);
    let extension = extension.trim_start_matches('.');
    let file = if extension.is_empty() { name } else { format!("{name}.{extension}") };
    let path = format!("./{file}");
    if host_file_exists(m, &path)? {
        return string::new(m, &path).await;
    }
    m.note(format!("there is no `{file}` beside the script, so its path is nil"));
    Ok(NIL)
}

pub async fn read(m: &mut Machine<'_>, path: Id) -> Flow<Option<Vec<u8>>> {
    if path.is_nil() {
        return Ok(None);
    }
    let path = string::text(m, path).await?;
    let written = m.state::<Written>().0.get(&path).copied();
    if let Some(contents) = written {
        return data::bytes(m, contents).await.map(Some);
    }
    let Some(bytes) = read_host_file(m, &path)? else { return Ok(None) };
    checked_length(bytes.len() as u64)?;
    Ok(Some(bytes.to_vec()))
}

/// Gives whether the file was written.
pub async fn write(m: &mut Machine<'_>, path: Id, contents: Id) -> Flow<bool> {
    if path.is_nil() {
        return Ok(false);
    }
    let (path, contents) = (string::text(m, path).await?, m.send(contents, "copy", ()).await?);
    m.note("a file that the program writes is kept in memory: it can be read back, but is not saved");
    let old = m.state::<Written>().0.insert(path, contents);
    m.release(old.unwrap_or(NIL)).await.map(|()| true)
}
