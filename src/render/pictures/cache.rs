//! A method cache as a row of buckets, and as a table of what each holds.

use std::ops::Range;

use super::markup::{self, Change, caption, heading_row, remark, text};
use crate::inspect::{Bucket, Cache};
use crate::text::Locale;

/// A cache up to this size has a row for each empty bucket. In a larger one, neighbours share a row.
const ROW_FOR_EACH: u64 = 8;
/// A larger cache has no strip, whose cells could not be told apart.
const WIDEST_STRIP: u64 = 64;

pub fn has_changed((cache, before): (&Cache, &Cache)) -> bool {
    (cache.capacity, cache.occupied) != (before.capacity, before.occupied)
        || cache.buckets.items.iter().any(|bucket| change(bucket, Some(before)) != Change::Same)
}

pub fn html(cache: &Cache, before: Option<&Cache>, locale: Locale) -> String {
    let class = markup::thing(&cache.class, locale);
    let heading = caption(&locale.pick(format!("Method cache of {class}"), format!("{class} 的方法缓存")));
    let buckets = match cache.capacity {
        0 => remark(locale.pick("No buckets yet: it shares the empty cache.", "还没有桶：它共用全局的空缓存。")),
        _ => strip(cache, before) + &table(cache, before, locale),
    };
    let next = remark(&next_miss(cache, locale));
    [heading, fields(cache, before), loss(cache, before, locale), buckets, next, markup::notes(&cache.notes)].concat()
}

fn next_miss(cache: &Cache, locale: Locale) -> String {
    match (locale, cache.limit.saturating_sub(cache.occupied)) {
        (Locale::English, _) => format!("The next miss {}.", text(&cache.next_miss)),
        _ if cache.capacity == 0 => "类完成初始化之后，第一次未命中会分配桶。".into(),
        (_, 0) => format!("下一次未命中会扩容，并丢弃现有的 {} 项。", cache.occupied),
        (_, room) => format!("下一次未命中会填入一个桶；扩容之前还能放 {room} 项。"),
    }
}

fn change(bucket: &Bucket, before: Option<&Cache>) -> Change {
    let is_same = |old: &Bucket| (old.index, &old.selector, old.imp) == (bucket.index, &bucket.selector, bucket.imp);
    let known = before.filter(|before| before.buckets.omitted == 0 && bucket.selector.is_some());
    Change::when(known.is_some_and(|before| !before.buckets.items.iter().any(is_same)))
}

/// The fields keep objc4's names in every language.
fn fields(cache: &Cache, before: Option<&Cache>) -> String {
    let numbers = |it: &Cache| [("capacity", it.capacity), ("occupied", it.occupied), ("mask", it.mask)];
    let field = |((name, now), (_, old)): ((&str, u64), (&str, u64))| match now == old {
        true => format!("<span class=\"field\">{name} <b>{now}</b></span>"),
        false => format!("<span class=\"field changed\">{name} {old} → <b>{now}</b></span>"),
    };
    let fields: String = numbers(cache).into_iter().zip(numbers(before.unwrap_or(cache))).map(field).collect();
    format!("<p class=\"fields\">{fields}</p>")
}

/// What a growth or a flush has cost since `before`.
fn loss(cache: &Cache, before: Option<&Cache>, locale: Locale) -> String {
    let (Some(before), Some(last)) = (before, &cache.last_change) else { return String::new() };
    let is_cached = |name: &String| cache.buckets.items.iter().any(|bucket| bucket.selector.as_ref() == Some(name));
    let selectors = before.buckets.items.iter().filter_map(|bucket| bucket.selector.as_ref());
    let dropped = selectors.filter(|name| cache.buckets.omitted == 0 && !is_cached(name));
    let dropped: String = dropped.map(|name| format!(" <code class=\"gone\">{}</code>", text(name))).collect();
    if dropped.is_empty() {
        return dropped;
    }
    let cause = match (locale, cache.capacity > before.capacity) {
        (Locale::English, _) => format!("It {}{}. Dropped:", was(&last.text), text(&last.text)),
        (Locale::Chinese, true) => format!("从 {} 个桶扩容到 {} 个。丢弃了：", before.capacity, cache.capacity),
        (Locale::Chinese, false) => "缓存被清空。丢弃了：".into(),
    };
    format!("<p class=\"event\">{cause}{dropped}</p>")
}

fn was(change: &str) -> &'static str {
    if change.starts_with("grew") { "" } else { "was " }
}

fn strip(cache: &Cache, before: Option<&Cache>) -> String {
    if cache.capacity > WIDEST_STRIP || cache.buckets.omitted > 0 {
        return String::new();
    }
    let cell = |index: u64| match cache.buckets.items.iter().find(|bucket| bucket.index == index) {
        Some(bucket @ Bucket { selector: Some(name), .. }) => {
            format!("<li class=\"filled{}\" title=\"{}\">{index}</li>", change(bucket, before).class(), text(name))
        }
        Some(_) => format!("<li class=\"marker\">{index}</li>"),
        None => format!("<li>{index}</li>"),
    };
    format!("<ol class=\"strip\" aria-hidden=\"true\">{}</ol>", (0..cache.capacity).map(cell).collect::<String>())
}

fn table(cache: &Cache, before: Option<&Cache>, locale: Locale) -> String {
    let (mut rows, mut next) = (String::new(), 0);
    for bucket in &cache.buckets.items {
        rows += &empty_rows(next..bucket.index, cache.capacity, locale);
        rows += &row(bucket, change(bucket, before), locale);
        next = bucket.index + 1;
    }
    if cache.buckets.omitted == 0 {
        rows += &empty_rows(next..cache.capacity, cache.capacity, locale);
    }
    let headings = heading_row(&locale.pick(["bucket", "selector", "IMP"], ["桶", "选择子", "IMP"]));
    format!("<table>{headings}<tbody>{rows}</tbody></table>{}", markup::omitted(cache.buckets.omitted, locale))
}

fn row(bucket: &Bucket, change: Change, locale: Locale) -> String {
    let (Some(selector), Some(function)) = (&bucket.selector, &bucket.function) else {
        return blank_row(&bucket.index.to_string(), locale.pick("end marker", "结束标记"));
    };
    let collision = bucket.hashes_to.map(|home| {
        let words = locale.pick(format!("hashes to {home}, which was taken"), format!("散列到 {home}，但已被占用"));
        format!("<small>{words}</small>")
    });
    let (index, imp, function) = (bucket.index, bucket.imp, text(function));
    format!(
        "<tr class=\"filled{}\"><th scope=\"row\">{index}</th><td><code>{}</code>{}</td><td><code class=\"thing imp\" \
         tabindex=\"0\" role=\"button\" data-inspect=\"lower {function}\" title=\"{imp}\">{function}</code></td></tr>",
        change.class(),
        text(selector),
        collision.unwrap_or_default(),
    )
}

fn empty_rows(indexes: Range<u64>, capacity: u64, locale: Locale) -> String {
    let empty = locale.pick("empty", "空");
    match capacity > ROW_FOR_EACH && indexes.start + 1 < indexes.end {
        true => blank_row(&format!("{}–{}", indexes.start, indexes.end - 1), empty),
        false => indexes.map(|index| blank_row(&index.to_string(), empty)).collect(),
    }
}

fn blank_row(index: &str, words: &str) -> String {
    format!("<tr class=\"empty\"><th scope=\"row\">{index}</th><td colspan=\"2\">{words}</td></tr>")
}
