//! NSURL, as a value to pass around and take apart. Nothing is ever loaded from one.

use fluent_uri::UriRef;
use fluent_uri::pct_enc::encoder::{Query, RegName};
use fluent_uri::pct_enc::{EStr, EString};

use super::cluster::complain;
use super::exception::INVALID_ARGUMENT;
use super::{number, string};
use crate::interp::{Arguments, Machine};
use crate::library::entry::{Module, class, method};
use crate::library::support::{
    are_equal, convenience, dealloc_releasing, field, is_kind_of, release, retained_self, set_field,
};
use crate::runtime::{Fault, Flow, Id, NIL, Word};

pub const MODULE: Module = Module {
    title: "URLs",
    entries: &[class(
        "@interface NSURL : NSObject <NSCopying, NSSecureCoding> { NSString *_urlString; }",
        "Characters that RFC 3986 does not allow are escaped in the 951 profiles, and give nil in the 680 one.",
        &[
            method("+ (instancetype)URLWithString:(NSString *)string", |m, a| {
                if a[2] == NIL { Ok(NIL) } else { convenience(m, a, "initWithString:") }
            }),
            method("- (instancetype)initWithString:(NSString *)string", initialize),
            method("- (NSString *)absoluteString", |m, a| field(m, a[0], 0)),
            method("- (NSString *)description", |m, a| field(m, a[0], 0)),
            method("- (NSString *)scheme", |m, a| part(m, a[0], |url| Some(url.scheme()?.to_string()))),
            method("- (NSString *)host", |m, a| part(m, a[0], host)),
            method("- (NSNumber *)port", |m, a| {
                let port = parsed(m, a[0], |url| url.authority()?.port_to_u16().ok()?)?;
                port.map_or(Ok(NIL), |port| number::signed(m, port.into()))
            }),
            method("- (NSString *)path", |m, a| {
                part(m, a[0], |url| {
                    // The rest of a URL like `mailto:ann@example.com` is no path.
                    url.scheme().is_none_or(|_| !url.path().is_rootless() || url.path().is_empty()).then_some(())?;
                    Some(string::derived::without_final_slashes(&url.path().decode().to_string_lossy()).into())
                })
            }),
            method("- (NSString *)query", |m, a| part(m, a[0], |url| Some(url.query()?.to_string()))),
            method("- (NSString *)fragment", |m, a| part(m, a[0], |url| Some(url.fragment()?.to_string()))),
            method("- (NSString *)lastPathComponent", |m, a| {
                m.send(a[0], "path", &[]).and_then(|path| m.send(path, "lastPathComponent", &[]))
            }),
            method("- (BOOL)isEqual:(id)other", |m, a| {
                Ok((is_kind_of(m, a[2], "NSURL")? && are_equal(m, field(m, a[0], 0)?, field(m, a[2], 0)?)?).into())
            }),
            method("- (NSUInteger)hash", |m, a| m.send(field(m, a[0], 0)?, "hash", &[])),
            method("- (id)copyWithZone:(NSZone *)zone", retained_self),
            method("- (void)dealloc", |m, a| dealloc_releasing(m, a[0], 0..1)),
        ],
    )
    .with_summary(|m, url| string::summary(m, field(m, url, 0).ok()?))],
};

fn initialize(m: &mut Machine<'_>, a: &Arguments<'_>) -> Flow<Word> {
    if a[2] == NIL {
        return complain(m, INVALID_ARGUMENT, a[0], "initWithString:relativeToURL:", "nil string parameter");
    }
    let given = string::text(m, a[2])?;
    let is_valid = |text: &str| UriRef::parse(text).is_ok();
    let source = if is_valid(&given) {
        a[2]
    } else {
        let escaped = if m.rt.profile.release.escapes_urls { escaped(&given)? } else { given };
        if !is_valid(&escaped) {
            return release(m, a[0]).map(|_| NIL);
        }
        string::new(m, &escaped)?
    };
    let text = m.send(source, "copy", &[])?;
    set_field(m, a[0], 0, text).map(|()| a[0])
}

fn host(url: &UriRef<String>) -> Option<String> {
    let host = url.authority()?.host().trim_start_matches('[').trim_end_matches(']');
    let decoded = EStr::<RegName>::new(host).map_or(host.into(), |name| name.decode().to_string_lossy());
    (!host.is_empty()).then(|| decoded.into_owned())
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

fn parsed<T>(m: &mut Machine<'_>, url: Id, pick: fn(&UriRef<String>) -> Option<T>) -> Flow<Option<T>> {
    Ok(UriRef::parse(string::text(m, field(m, url, 0)?)?).ok().as_ref().and_then(pick))
}

fn part(m: &mut Machine<'_>, url: Id, pick: fn(&UriRef<String>) -> Option<String>) -> Flow<Id> {
    parsed(m, url, pick)?.map_or(Ok(NIL), |part| string::new(m, &part))
}
