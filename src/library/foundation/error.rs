//! NSError.

use super::format::format;
use super::{describe, dictionary, string};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, declare, method, string_constant};
use crate::library::support::{
    are_equal, class_named, convenience, dealloc_releasing, field, is_kind_of, retained_self, set_fields, store_out,
};
use crate::runtime::{Address, Flow, Id, NIL, Word};

const CODE: u64 = 1;
const DOMAIN: u64 = 2;
const USER_INFO: u64 = 3;
pub const CORRUPT_DATA: Word = 3840;
const COCOA_DOMAIN: &str = "NSCocoaErrorDomain";
pub const DEBUG_KEY: &str = "NSDebugDescription";
const DESCRIPTION_KEY: &str = "NSLocalizedDescription";
const REASON_KEY: &str = "NSLocalizedFailureReason";
const SUGGESTION_KEY: &str = "NSLocalizedRecoverySuggestion";

pub const MODULE: Module = Module {
    title: "Errors",
    entries: &[
        declare("typedef NSString *NSErrorDomain;", ""),
        declare("typedef NSString *NSErrorUserInfoKey;", ""),
        string_constant("NSString *const NSCocoaErrorDomain", COCOA_DOMAIN),
        string_constant("NSString *const NSPOSIXErrorDomain", "NSPOSIXErrorDomain"),
        string_constant("NSString *const NSOSStatusErrorDomain", "NSOSStatusErrorDomain"),
        string_constant("NSString *const NSURLErrorDomain", "NSURLErrorDomain"),
        string_constant("NSString *const NSLocalizedDescriptionKey", DESCRIPTION_KEY),
        string_constant("NSString *const NSLocalizedFailureReasonErrorKey", REASON_KEY),
        string_constant("NSString *const NSLocalizedRecoverySuggestionErrorKey", SUGGESTION_KEY),
        string_constant("NSString *const NSUnderlyingErrorKey", "NSUnderlyingError"),
        string_constant("NSString *const NSDebugDescriptionErrorKey", DEBUG_KEY),
        string_constant("NSString *const NSFilePathErrorKey", "NSFilePath"),
        class(
            "@interface NSError : NSObject <NSCopying, NSSecureCoding> \
             { void *_reserved; NSInteger _code; NSString *_domain; NSDictionary *_userInfo; }",
            "The system's domains have no texts of their own here.",
            &[
                method(
                    "+ (instancetype)errorWithDomain:(NSString *)domain code:(NSInteger)code \
                     userInfo:(NSDictionary *)info",
                    |m, a| convenience(m, a, "initWithDomain:code:userInfo:"),
                ),
                method(
                    "- (instancetype)initWithDomain:(NSString *)domain code:(NSInteger)code \
                     userInfo:(NSDictionary *)info",
                    |m, a| {
                        let fields = [0, a[3], m.send(a[2], "copy", &[])?, m.send(a[4], "copy", &[])?];
                        set_fields(m, a[0], &fields).map(|()| a[0])
                    },
                ),
                method("- (NSString *)domain", |m, a| field(m, a[0], DOMAIN)),
                method("- (NSInteger)code", |m, a| field(m, a[0], CODE)),
                method("- (NSDictionary<NSString *, id> *)userInfo", |m, a| match field(m, a[0], USER_INFO)? {
                    NIL => dictionary::new(m, &[]),
                    info => Ok(info),
                }),
                method("- (NSString *)localizedDescription", localized_description),
                method("- (NSString *)localizedFailureReason", |m, a| info(m, a[0], REASON_KEY)),
                method("- (NSString *)localizedRecoverySuggestion", |m, a| info(m, a[0], SUGGESTION_KEY)),
                method("- (NSString *)description", description),
                method("- (BOOL)isEqual:(id)other", is_equal),
                method("- (NSUInteger)hash", |m, a| {
                    Ok(m.send(field(m, a[0], DOMAIN)?, "hash", &[])? ^ field(m, a[0], CODE)?)
                }),
                method("- (id)copyWithZone:(NSZone *)zone", retained_self),
                method("- (void)dealloc", |m, a| dealloc_releasing(m, a[0], DOMAIN..USER_INFO + 1)),
            ],
        )
        .with_summary(|m, error| {
            Some(format!("{} {}", string::peek(m, field(m, error, DOMAIN).ok()?)?, field(m, error, CODE).ok()? as i64))
        }),
    ],
};

/// Sets an `NSError **`, which may be NULL, to an error in the Cocoa domain, and gives nil.
pub fn fail(m: &mut Machine<'_>, out: Address, code: Word, detail: Option<&str>) -> Flow<Id> {
    let entry = detail.map(|detail| Flow::Ok((DEBUG_KEY, string::new(m, detail)?))).transpose()?;
    fail_with(m, out, code, entry.as_slice())
}

/// Like [`fail`], with this user info.
pub fn fail_with(m: &mut Machine<'_>, out: Address, code: Word, details: &[(&str, Id)]) -> Flow<Id> {
    let (class, domain) = (class_named(m, "NSError")?, m.string_literal(COCOA_DOMAIN)?);
    let entries = details.iter().map(|&(key, value)| Ok((m.string_literal(key)?, value))).collect::<Flow<Vec<_>>>()?;
    let info = dictionary::new(m, &entries)?;
    let error = m.send(class, "errorWithDomain:code:userInfo:", &[domain, code, info])?;
    store_out(m, out, error).map(|()| NIL)
}

fn info(m: &mut Machine<'_>, error: Id, key: &str) -> Flow<Id> {
    let (info, key) = (m.send(error, "userInfo", &[])?, m.string_literal(key)?);
    m.send(info, "objectForKey:", &[key])
}

fn localized_description(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let given = info(m, a[0], DESCRIPTION_KEY)?;
    if given != NIL {
        return Ok(given);
    }
    if field(m, a[0], CODE)? == CORRUPT_DATA && string::text(m, field(m, a[0], DOMAIN)?)? == COCOA_DOMAIN {
        return string::new(m, "The data couldn’t be read because it isn’t in the correct format.");
    }
    let detail = match info(m, a[0], REASON_KEY)? {
        NIL => format(m, "(%@ error %ld.)", &[field(m, a[0], DOMAIN)?, field(m, a[0], CODE)?])?,
        reason => describe(m, reason)?,
    };
    string::new(m, &format!("The operation couldn’t be completed. {detail}"))
}

fn description(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let given = [DESCRIPTION_KEY, REASON_KEY, DEBUG_KEY].into_iter().map(|key| info(m, a[0], key));
    let summary = given.collect::<Flow<Vec<_>>>()?.into_iter().find(|&text| text != NIL).unwrap_or(NIL);
    let mut text =
        format(m, "Error Domain=%@ Code=%ld \"%@\"", &[field(m, a[0], DOMAIN)?, field(m, a[0], CODE)?, summary])?;
    let entries = dictionary::entries(m, field(m, a[0], USER_INFO)?)?;
    let pairs = entries.into_iter().map(|(key, value)| format(m, "%@=%@", &[key, value])).collect::<Flow<Vec<_>>>()?;
    if !pairs.is_empty() {
        text += &format!(" UserInfo={{{}}}", pairs.join(", "));
    }
    string::new(m, &text)
}

fn is_equal(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    let mut same = is_kind_of(m, a[2], "NSError")? && field(m, a[0], CODE)? == field(m, a[2], CODE)?;
    for selector in ["domain", "userInfo"] {
        if same {
            let (one, other) = (m.send(a[0], selector, &[])?, m.send(a[2], selector, &[])?);
            same = are_equal(m, one, other)?;
        }
    }
    Ok(same.into())
}
