//! The one way by which a lower folder of the library calls a higher one.
//!
//! Apple's system has the same need: objc4 leaves hooks, and CoreFoundation fills them in when it loads. A test holds
//! every other import to the order of `LAYERS`.

// Each thread has its own `errno`.
pub(super) use super::concurrency::errno;
// objc4 records no call stack, raises no exception and makes no string by itself.
pub(super) use super::foundation::exception::record_call_stack;
pub(super) use super::foundation::string::new as new_string;
pub(super) use super::foundation::was_mutated;
// The machine asks `system` for literals and exceptions, which are Foundation's objects.
pub(super) use super::foundation::constant_object;
pub(super) use super::foundation::exception::throw_raised;
pub(super) use super::foundation::string::constant as constant_string;
// An ivar that is made on first use is made as compiled code would make it, by `objc_opt_new` where there is one.
pub(super) use super::objc::CoreMessage;

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    /// From the lowest to the highest. Any of them may also find a class or a function by its name, through `system`.
    const LAYERS: [&str; 11] = [
        "entry",
        "support",
        "macros",
        "libc",
        "objc",
        "foundation",
        "forwarding",
        "key_value",
        "concurrency",
        "uikit",
        "xctest",
    ];

    fn assert_names_none_of(path: &Path, higher: &[&str]) {
        if path.is_dir() {
            return fs::read_dir(path).unwrap().for_each(|entry| assert_names_none_of(&entry.unwrap().path(), higher));
        }
        let source = fs::read_to_string(path).unwrap();
        for folder in higher {
            let names_it =
                source.contains(&format!("library::{folder}")) || source.contains(&format!("super::{folder}::"));
            assert!(!names_it, "{} reaches up to {folder}, and not through upcalls", path.display());
        }
    }

    #[test]
    fn no_folder_imports_a_higher_one() {
        let library = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/library");
        for (height, folder) in LAYERS.iter().enumerate() {
            assert_names_none_of(&library.join(folder), &LAYERS[height + 1..]);
        }
    }
}
