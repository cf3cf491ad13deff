//! NSError.

use super::format::format;
use super::{describe, dictionary, string};
use crate::library::entry::{Module, class, declare, method, string_constant};
use crate::library::support::{
    Field, are_equal, class_named, convenience, dealloc, field, is_kind_of, retained_self, store_out,
};
use crate::runtime::{Address, Class, Flow, Id, NIL, words};
use crate::vm::Machine;

const CLASS: &str = "NSError";
const CODE: Field<i64> = field!(CLASS, "_code");
const DOMAIN: Field<Id> = field!(CLASS, "_domain");
const USER_INFO: Field<Id> = field!(CLASS, "_userInfo");
pub const CORRUPT_DATA: i64 = 3840;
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
                method!(
                    "+ (instancetype)errorWithDomain:(NSString *)domain code:(NSInteger)code \
                     userInfo:(NSDictionary *)info",
                    |m, class: Class, domain: Id, code: i64, info: Id| {
                        convenience(m, class, "initWithDomain:code:userInfo:", (domain, code, info))
                    },
                ),
                method!(
                    "- (instancetype)initWithDomain:(NSString *)domain code:(NSInteger)code \
                     userInfo:(NSDictionary *)info",
                    async |m, this: Id, domain: Id, code: i64, info: Id| {
                        let (domain, info) = (m.send(domain, "copy", ()).await?, m.send(info, "copy", ()).await?);
                        CODE.set(m, this, code)?;
                        DOMAIN.set(m, this, domain)?;
                        USER_INFO.set(m, this, info).map(|()| this)
                    },
                ),
                method!("- (NSString *)domain", |m, this: Id| DOMAIN.get(m, this)),
                method!("- (NSInteger)code", |m, this: Id| CODE.get(m, this)),
                method!("- (NSDictionary<NSString *, id> *)userInfo", async |m, this: Id| match USER_INFO
                    .get(m, this)?
                {
                    NIL => dictionary::new(m, &[]).await,
                    info => Ok(info),
                }),
                method!("- (NSString *)localizedDescription", localized_description),
                method!("- (NSString *)localizedFailureReason", async |m, this: Id| info(m, this, REASON_KEY).await),
                method!("- (NSString *)localizedRecoverySuggestion", async |m, this: Id| {
                    info(m, this, SUGGESTION_KEY).await
                }),
                method!("- (NSString *)description", description),
                method!("- (BOOL)isEqual:(id)other", is_equal),
                method!("- (NSUInteger)hash", async |m, this: Id| {
                    let domain_hash: u64 = m.send_for(DOMAIN.get(m, this)?, "hash", ()).await?;
                    Ok(domain_hash ^ CODE.get(m, this)? as u64)
                }),
                method!("- (id)copyWithZone:(NSZone *)zone", retained_self),
                method!("- (void)dealloc", async |m, this: Id| dealloc(m, CLASS, this, &[DOMAIN, USER_INFO]).await),
            ],
        )
        .with_summary(|m, error| {
            Some(format!("{} {}", string::peek(m, DOMAIN.get(m, error).ok()?)?, CODE.get(m, error).ok()?))
        }),
    ],
};

/// Sets an `NSError **`, which may be NULL, to an error in the Cocoa domain, and gives nil.
pub async fn fail(m: &mut Machine<'_>, out: Address, code: i64, detail: Option<&str>) -> Flow<Id> {
    let Some(detail) = detail else { return fail_with(m, out, code, &[]).await };
    let detail = string::new(m, detail).await?;
    fail_with(m, out, code, &[(DEBUG_KEY, detail)]).await
}

/// Like [`fail`], with this user info.
pub async fn fail_with(m: &mut Machine<'_>, out: Address, code: i64, details: &[(&str, Id)]) -> Flow<Id> {
    let (class, domain) = (class_named(m, CLASS)?, m.string_literal(COCOA_DOMAIN)?);
    let entries = details.iter().map(|&(key, value)| Ok((m.string_literal(key)?, value))).collect::<Flow<Vec<_>>>()?;
    let info = dictionary::new(m, &entries).await?;
    let error = m.send(class, "errorWithDomain:code:userInfo:", (domain, code, info)).await?;
    store_out(m, out, error).map(|()| NIL)
}

async fn info(m: &mut Machine<'_>, error: Id, key: &str) -> Flow<Id> {
    let (info, key) = (m.send(error, "userInfo", ()).await?, m.string_literal(key)?);
    m.send(info, "objectForKey:", key).await
}

async fn localized_description(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    let given = info(m, this, DESCRIPTION_KEY).await?;
    if !given.is_nil() {
        return Ok(given);
    }
    if CODE.get(m, this)? == CORRUPT_DATA && string::text(m, DOMAIN.get(m, this)?).await? == COCOA_DOMAIN {
        return string::new(m, "The data couldn’t be read because it isn’t in the correct format.").await;
    }
    let detail = match info(m, this, REASON_KEY).await? {
        NIL => format(m, "(%@ error %ld.)", &words![DOMAIN.get(m, this)?, CODE.get(m, this)?]).await?,
        reason => describe(m, reason).await?,
    };
    string::new(m, &format!("The operation couldn’t be completed. {detail}")).await
}

async fn description(m: &mut Machine<'_>, this: Id) -> Flow<Id> {
    let mut summary = NIL;
    for key in [DESCRIPTION_KEY, REASON_KEY, DEBUG_KEY] {
        let candidate = info(m, this, key).await?;
        if summary.is_nil() {
            summary = candidate;
        }
    }
    let values = words![DOMAIN.get(m, this)?, CODE.get(m, this)?, summary];
    let mut text = format(m, "Error Domain=%@ Code=%ld \"%@\"", &values).await?;
    let mut pairs = Vec::new();
    for (key, value) in dictionary::entries(m, USER_INFO.get(m, this)?).await? {
        pairs.push(format(m, "%@=%@", &words![key, value]).await?);
    }
    if !pairs.is_empty() {
        text += &format!(" UserInfo={{{}}}", pairs.join(", "));
    }
    string::new(m, &text).await
}

async fn is_equal(m: &mut Machine<'_>, this: Id, other: Id) -> Flow<bool> {
    if !is_kind_of(m, other, CLASS)? || CODE.get(m, this)? != CODE.get(m, other)? {
        return Ok(false);
    }
    for selector in ["domain", "userInfo"] {
        let (ours, theirs) = (m.send(this, selector, ()).await?, m.send(other, selector, ()).await?);
        if !are_equal(m, ours, theirs).await? {
            return Ok(false);
        }
    }
    Ok(true)
}
