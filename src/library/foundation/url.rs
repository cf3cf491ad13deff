//! NSURL, as a value to pass around and take apart. Nothing is ever loaded from one.

use fluent_uri::UriRef;
use fluent_uri::pct_enc::encoder::{Query, RegName};
use fluent_uri::pct_enc::{EStr, EString};

use super::cluster::complain;
use super::exception::INVALID_ARGUMENT;
use super::{number, string};
use crate::library::entry::{Module, class, method};
use crate::library::support::{Field, are_equal, convenience, dealloc, field, is_kind_of, retained_self};
use crate::runtime::{Class, Fault, Flow, Id, NIL};
use crate::vm::{Machine, Reply};

const CLASS: &str = "NSURL";
const TEXT: Field<Id> = field!(CLASS, "_urlString");

pub const MODULE: Module = Module {
    title: "URLs",
    entries: &[class(
        "@interface NSURL : NSObject <NSCopying, NSSecureCoding> { NSString *_urlString; }",
        "Characters that RFC 3986 does not allow are escaped in the 951 profiles, and give nil in the 680 one.",
        &[
            method!("+ (instancetype)URLWithString:(NSString *)string", |m, class: Class, string: Id| {
                if string.is_nil() { Reply::ready(NIL) } else { convenience(m, class, "initWithString:", string) }
            }),
            method!("- (instancetype)initWithString:(NSString *)string", initialize),
            method!("- (NSString *)absoluteString", |m, this: Id| TEXT.get(m, this)),
            method!("- (NSString *)description", |m, this: Id| TEXT.get(m, this)),
            method!("- (NSString *)scheme", async |m, this: Id| {
                part(m, this, |url| Some(url.scheme()?.to_string())).await
            }),
            method!("- (NSString *)host", async |m, this: Id| part(m, this, host).await),
            method!("- (NSNumber *)port", async |m, this: Id| {
                let port = parsed(m, this, |url| url.authority()?.port_to_u16().ok()?).await?;
                let Some(port) = port else { return Ok(NIL) };
                number::signed(m, port.into()).await
            }),
            method!("- (NSString *)path", async |m, this: Id| part(m, this, path).await),
            method!("- (NSString *)query", async |m, this: Id| {
                part(m, this, |url| Some(url.query()?.to_string())).await
            }),
            method!("- (NSString *)fragment", async |m, this: Id| {
                part(m, this, |url| Some(url.fragment()?.to_string())).await
            }),
            method!("- (NSString *)lastPathComponent", async |m, this: Id| {
                let path = m.send(this, "path", ()).await?;
                m.send(path, "lastPathComponent", ()).await
            }),
            method!("- (BOOL)isEqual:(id)other", async |m, this: Id, other: Id| {
                Ok(is_kind_of(m, other, CLASS)? && are_equal(m, TEXT.get(m, this)?, TEXT.get(m, other)?).await?)
            }),
            method!("- (NSUInteger)hash", async |m, this: Id| m.send_for::<u64>(TEXT.get(m, this)?, "hash", ()).await),
            method!("- (id)copyWithZone:(NSZone *)zone", retained_self),
            method!("- (void)dealloc", async |m, this: Id| dealloc(m, CLASS, this, &[TEXT]).await),
        ],
    )
    .with_summary(|m, url| string::summary(m, TEXT.get(m, url).ok()?))],
};

async fn initialize(m: &mut Machine<'_>, this: Id, string: Id) -> Flow<Id> {
    if string.is_nil() {
        return complain(m, INVALID_ARGUMENT, this, "initWithString:relativeToURL:", "nil string parameter");
    }
    let given = string::text(m, string).await?;
    let is_valid = |text: &str| UriRef::parse(text).is_ok();
    let source = if is_valid(&given) {
        string
    } else {
        let escaped = if m.rt.profile.release.escapes_urls { escaped(&given)? } else { given };
        if !is_valid(&escaped) {
            return m.release(this).await.map(|()| NIL);
        }
        string::new(m, &escaped).await?
    };
    let text = m.send(source, "copy", ()).await?;
    TEXT.set(m, this, text).map(|()| this)
}

fn host(url: &UriRef<String>) -> Option<String> {
    let host = url.authority()?.host().trim_start_matches('[').trim_end_matches(']');
    let decoded = EStr::<RegName>::new(host).map_or(host.into(), |name| name.decode().to_string_lossy());
    (!host.is_empty()).then(|| decoded.into_owned())
}

fn path(url: &UriRef<String>) -> Option<String> {
    // The rest of a URL like `mailto:ann@example.com` is no path.
    if url.scheme().is_some() && url.path().is_rootless() && !url.path().is_empty() {
        return None;
    }
    Some(string::derived::without_final_slashes(&url.path().decode().to_string_lossy()).into())
}

/// Escapes the path, the query and the fragment. A part that needs it has its own `%` signs escaped too.
fn escaped(text: &str) -> Flow<String> {
    let authority = text.find("://").filter(|&at| !text[..at].contains(['/', '?', '#'])).map(|at| at + 3);
    let path = authority.map_or(0, |start| text[start..].find(['/', '?', '#']).map_or(text.len(), |end| start + end));
    let (head, rest) = text.split_at(path);
    if !head.is_ascii() {
        return Err(Fault::Unmodelled("a URL whose host is not ASCII".into()).into());
    }
    let (rest, fragment) = rest.split_once('#').map_or((rest, None), |(rest, fragment)| (rest, Some(fragment)));
    let mut url = String::from(head);
    let parts = rest.splitn(2, '?').zip(["", "?"]).chain(fragment.zip(Some("#")));
    for (part, mark) in parts {
        let mut encoded = EString::<Query>::new();
        match EStr::new(part) {
            Some(valid) => encoded.push_estr(valid),
            None => encoded.encode_str::<Query>(part),
        }
        url.extend([mark, encoded.as_str()]);
    }
    Ok(url)
}

async fn parsed<T>(m: &mut Machine<'_>, url: Id, pick: fn(&UriRef<String>) -> Option<T>) -> Flow<Option<T>> {
    Ok(UriRef::parse(string::text(m, TEXT.get(m, url)?).await?).ok().as_ref().and_then(pick))
}

async fn part(m: &mut Machine<'_>, url: Id, pick: fn(&UriRef<String>) -> Option<String>) -> Flow<Id> {
    let Some(part) = parsed(m, url, pick).await? else { return Ok(NIL) };
    string::new(m, &part).await
}
