//! Files. Those beside the script can be read. What a program writes stays in its own heap, and never reaches the host.

use std::collections::BTreeMap;

use super::cluster::{IMMORTAL, shared};
use super::{array, data, dictionary, error, string};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, declare, function, method, roots};
use crate::library::libc::checked_length;
use crate::library::support::{field, holds, release};
use crate::library::{host_file_exists, read_host_file};
use crate::runtime::{ClassOrigin, Fault, Flow, Id, NIL, Word};

const HOME: &str = "/Users/objcrt";
const STANDARD_FOLDERS: [&str; 5] =
    ["tmp/", "Documents/", "Library/Caches/", "Library/Preferences/", "Library/Application Support/"];
const NO_SUCH_FILE_ERROR: Word = 4;
/// NSBundle's two instances.
const MAIN: Word = 0;
const FRAMEWORK: Word = 1;

/// Each path's contents, as a retained NSData.
#[derive(Default)]
struct Written(BTreeMap<String, Id>);

pub const MODULE: Module = Module {
    title: "Files",
    entries: &[
        class(
            "@interface NSBundle : NSObject { NSUInteger _isFramework; }",
            "The main bundle is the script's folder. Nothing outside it or an `-I` folder can be read. One other \
             bundle stands for all of Apple's frameworks.",
            &[
                method("+ (NSBundle *)mainBundle", |m, _| shared(m, "NSBundle", MAIN)),
                method("+ (NSBundle *)bundleForClass:(Class)cls", |m, a| {
                    let is_apples = m.rt.class_origin(a[2]) == Some(ClassOrigin::System);
                    shared(m, "NSBundle", if is_apples { FRAMEWORK } else { MAIN })
                }),
                method("- (NSString *)bundlePath", bundle_path),
                method("- (NSString *)resourcePath", bundle_path),
                method("- (NSDictionary<NSString *, id> *)infoDictionary", |m, _| dictionary::new(m, &[])),
                method(
                    "- (NSString *)pathForResource:(NSString *)name ofType:(NSString *)extension",
                    path_for_resource,
                ),
            ],
        ),
        class("@interface NSBundle (Immortal)", "", IMMORTAL),
        class(
            "@interface NSFileManager : NSObject",
            "Only files that the program wrote can be removed.",
            &[
                method("+ (NSFileManager *)defaultManager", |m, _| shared(m, "NSFileManager", 0)),
                method("- (BOOL)fileExistsAtPath:(NSString *)path", |m, a| {
                    let path = string::text(m, a[2])?;
                    Ok((a[2] != NIL && (is_in_memory(m, &path) || host_file_exists(m, &path)?)).into())
                }),
                method("- (BOOL)removeItemAtPath:(NSString *)path error:(NSError **)error", |m, a| {
                    let path = string::text(m, a[2])?;
                    match m.state::<Written>().0.remove(&path) {
                        Some(contents) => release(m, contents).map(|_| 1),
                        None => error::fail(m, a[3], NO_SUCH_FILE_ERROR, None),
                    }
                }),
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
        function("NSString *NSHomeDirectory(void)", "A made-up path.", |m, _| string::new(m, HOME)),
        function("NSString *NSTemporaryDirectory(void)", "A made-up path.", |m, _| {
            string::new(m, &format!("{HOME}/tmp/"))
        }),
        function(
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

fn bundle_path(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    string::new(m, if field(m, a[0], 0)? == MAIN { "." } else { "/System/Library/Frameworks/Foundation.framework" })
}

fn search_paths(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let folder = match a[0] {
        5 => "Library",
        9 => "Documents",
        13 => "Library/Caches",
        14 => "Library/Application Support",
        other => return Err(Fault::Unmodelled(format!("the search path directory {other}")).into()),
    };
    let path = string::new(m, &format!("{}/{folder}", if a.flag(2) { HOME } else { "~" }))?;
    array::new(m, &[path])
}

/// The path is relative to the script's folder, so that it is the same on every host.
fn path_for_resource(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let (name, extension) = (string::text(m, a[2])?, string::text(m, a[3])?);
    let extension = extension.trim_start_matches('.');
    let file = if extension.is_empty() { name } else { format!("{name}.{extension}") };
    if host_file_exists(m, &file)? {
        return string::new(m, &format!("./{file}"));
    }
    m.note(format!("there is no `{file}` beside the script, so its path is nil"));
    Ok(NIL)
}

pub fn read(m: &mut Machine<'_>, path: Id) -> Flow<Option<Vec<u8>>> {
    if path == NIL {
        return Ok(None);
    }
    let path = string::text(m, path)?;
    if let Some(&contents) = m.state::<Written>().0.get(&path) {
        return data::bytes(m, contents).map(Some);
    }
    let Some(bytes) = read_host_file(m, &path)? else { return Ok(None) };
    checked_length(bytes.len() as u64)?;
    Ok(Some(bytes.to_vec()))
}

/// Gives YES if it was written.
pub fn write(m: &mut Machine<'_>, path: Id, contents: Id) -> Flow<Word> {
    if path == NIL {
        return Ok(0);
    }
    let (path, contents) = (string::text(m, path)?, m.send(contents, "copy", &[])?);
    m.note("a file that the program writes is kept in memory: it can be read back, but is not saved");
    let old = m.state::<Written>().0.insert(path, contents);
    release(m, old.unwrap_or(NIL)).map(|_| 1)
}
