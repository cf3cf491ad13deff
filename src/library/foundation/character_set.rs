//! NSCharacterSet and NSMutableCharacterSet. A set is one of the standard ones, and then the steps that change it.

use std::ops::RangeInclusive;

use unicode_properties::GeneralCategoryGroup::{Letter, Mark, Number, Punctuation};
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use super::buffer::{bytes_of, words_of};
use super::cluster::{IMMORTAL, shared};
use super::range::Range;
use super::string::search::Span;
use super::{data, string};
use crate::library::entry::{Module, class, method};
use crate::library::support::{Field, class_named, dealloc, field, instantiate, is_kind_of};
use crate::runtime::{Class, Flow, Id, Word};
use crate::vm::Machine;

const CLASS: &str = "NSCharacterSet";
const IMMUTABLE: &str = "__NSCFCharacterSet";
const MUTABLE: &str = "NSMutableCharacterSet";
const TEST: Field<u64> = field!(CLASS, "_test");
/// An NSData of [`Step`]s, or nil.
const STEPS: Field<Id> = field!(CLASS, "_steps");

/// A set's `_test` is its place here. Set 0 is empty.
const TESTS: [fn(char) -> bool; 10] = [
    |_| false,
    is_space,
    |c| is_space(c) || is_newline(c),
    is_newline,
    |c| c.general_category() == GeneralCategory::DecimalNumber,
    |c| matches!(c.general_category_group(), Letter | Mark),
    |c| matches!(c.general_category_group(), Letter | Mark | Number),
    |c| matches!(c.general_category(), GeneralCategory::UppercaseLetter | GeneralCategory::TitlecaseLetter),
    |c| c.general_category() == GeneralCategory::LowercaseLetter,
    |c| c.general_category_group() == Punctuation,
];

/// A kind and two operands. The steps work on a stack of answers to whether one character is a member.
type Step = [Word; 3];
/// Pushes the answer of a standard set.
const STANDARD: Word = 0;
/// These change the top answer for the code points from the first operand to the second.
const ADD: Word = 1;
const REMOVE: Word = 2;
const INVERT: Step = [3, 0, 0];
/// These make one answer of the top two.
const UNITE: Step = [4, 0, 0];
const INTERSECT: Step = [5, 0, 0];

macro_rules! standard {
    ($name:literal, $test:literal) => {
        method!(concat!("+ (instancetype)", $name), async |m, class: Class| standard(m, class, $test).await)
    };
}

pub const MODULE: Module = Module {
    title: "Character sets",
    entries: &[
        class(
            "@interface NSCharacterSet : NSObject <NSCopying, NSMutableCopying> { NSUInteger _test; NSData *_steps; }",
            "The standard sets go by Unicode's general categories.",
            &[
                standard!("whitespaceCharacterSet", 1),
                standard!("whitespaceAndNewlineCharacterSet", 2),
                standard!("newlineCharacterSet", 3),
                standard!("decimalDigitCharacterSet", 4),
                standard!("letterCharacterSet", 5),
                standard!("alphanumericCharacterSet", 6),
                standard!("uppercaseLetterCharacterSet", 7),
                standard!("lowercaseLetterCharacterSet", 8),
                standard!("punctuationCharacterSet", 9),
                method!(
                    "+ (instancetype)characterSetWithCharactersInString:(NSString *)characters",
                    async |m, class: Class, characters: Id| {
                        let steps = string_steps(m, ADD, characters).await?;
                        new(m, class, &steps).await
                    }
                ),
                method!(
                    "+ (instancetype)characterSetWithRange:(NSRange)range",
                    async |m, class: Class, range: Range| { new(m, class, &range_steps(ADD, range)).await }
                ),
                method!("- (NSCharacterSet *)invertedSet", async |m, this: Id| {
                    let inverted = copy(m, this, IMMUTABLE).await?;
                    change(m, inverted, &[INVERT]).await?;
                    m.autorelease(inverted).await
                }),
                method!("- (BOOL)characterIsMember:(unichar)character", async |m, this: Id, character: u64| {
                    Ok(CharacterSet::read(m, this).await?.contains(character as u16 as u32))
                }),
                method!("- (id)copyWithZone:(NSZone *)zone", async |m, this: Id| match is_kind_of(m, this, MUTABLE)? {
                    true => copy(m, this, IMMUTABLE).await,
                    false => m.retain(this).await,
                }),
                method!("- (id)mutableCopyWithZone:(NSZone *)zone", async |m, this: Id| copy(m, this, MUTABLE).await),
                method!("- (void)dealloc", async |m, this: Id| dealloc(m, CLASS, this, &[STEPS]).await),
            ],
        ),
        class(
            "@interface NSMutableCharacterSet : NSCharacterSet",
            "",
            &[
                method!("- (void)addCharactersInRange:(NSRange)range", async |m, this: Id, range: Range| {
                    change(m, this, &range_steps(ADD, range)).await
                }),
                method!("- (void)removeCharactersInRange:(NSRange)range", async |m, this: Id, range: Range| {
                    change(m, this, &range_steps(REMOVE, range)).await
                }),
                method!("- (void)addCharactersInString:(NSString *)characters", async |m, this: Id, characters: Id| {
                    let steps = string_steps(m, ADD, characters).await?;
                    change(m, this, &steps).await
                }),
                method!(
                    "- (void)removeCharactersInString:(NSString *)characters",
                    async |m, this: Id, characters: Id| {
                        let steps = string_steps(m, REMOVE, characters).await?;
                        change(m, this, &steps).await
                    }
                ),
                method!("- (void)formUnionWithCharacterSet:(NSCharacterSet *)other", async |m, this: Id, other: Id| {
                    combine(m, this, other, UNITE).await
                }),
                method!(
                    "- (void)formIntersectionWithCharacterSet:(NSCharacterSet *)other",
                    async |m, this: Id, other: Id| combine(m, this, other, INTERSECT).await
                ),
                method!("- (void)invert", async |m, this: Id| change(m, this, &[INVERT]).await),
            ],
        ),
        class("@interface __NSCFCharacterSet : NSCharacterSet", "", &[]),
        class("@interface NSBuiltinCharacterSet : NSCharacterSet", "", IMMORTAL),
    ],
};

/// All of a set's steps, starting with that of its standard set.
pub struct CharacterSet(Vec<Step>);

impl CharacterSet {
    pub async fn read(m: &mut Machine<'_>, set: Id) -> Flow<Self> {
        let (first, changes) = ([STANDARD, TEST.get(m, set)?, 0], changes(m, set).await?);
        Ok(Self([first].into_iter().chain(changes).collect()))
    }

    fn contains(&self, point: u32) -> bool {
        let (mut top, mut below) = (false, Vec::new());
        for &step in &self.0 {
            let covers = |first, last| RangeInclusive::new(first, last).contains(&Word::from(point));
            top = match step {
                [STANDARD, test, _] => {
                    below.push(top);
                    TESTS.get(test as usize).zip(char::from_u32(point)).is_some_and(|(test, c)| test(c))
                }
                [ADD, first, last] => top || covers(first, last),
                [REMOVE, first, last] => top && !covers(first, last),
                INVERT => !top,
                UNITE => below.pop() == Some(true) || top,
                _ => below.pop() == Some(true) && top,
            };
        }
        top
    }

    /// Each character of the text: the units that it covers, and whether it is a member.
    pub fn classify(&self, units: &[u16]) -> impl Iterator<Item = (Span, bool)> {
        code_points(units).scan(0, |start, point| {
            let span = *start..*start + if point > 0xffff { 2 } else { 1 };
            *start = span.end;
            Some((span, self.contains(point)))
        })
    }
}

/// A surrogate with no partner stands for itself.
fn code_points(units: &[u16]) -> impl Iterator<Item = u32> {
    char::decode_utf16(units.iter().copied()).map(|c| c.map_or_else(|lone| lone.unpaired_surrogate().into(), u32::from))
}

/// Apple counts the zero-width space too.
fn is_space(c: char) -> bool {
    matches!(c, '\t' | '\u{200b}') || c.general_category() == GeneralCategory::SpaceSeparator
}

fn is_newline(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn range_steps(kind: Word, range: Range) -> Vec<Step> {
    (range.length > 0).then(|| [kind, range.location, range.end().wrapping_sub(1)]).into_iter().collect()
}

async fn string_steps(m: &mut Machine<'_>, kind: Word, characters: Id) -> Flow<Vec<Step>> {
    Ok(code_points(&string::units(m, characters).await?).map(|point| [kind, point.into(), point.into()]).collect())
}

async fn changes(m: &mut Machine<'_>, set: Id) -> Flow<Vec<Step>> {
    let bytes = data::bytes(m, STEPS.get(m, set)?).await?;
    Ok(words_of::<Word>(&bytes).as_chunks().0.to_vec())
}

async fn change(m: &mut Machine<'_>, set: Id, steps: &[Step]) -> Flow<()> {
    let all = [&changes(m, set).await?[..], steps].concat();
    let data = data::create(m, &bytes_of(all.as_flattened()))?;
    STEPS.adopt(m, set, data).await
}

async fn combine(m: &mut Machine<'_>, set: Id, other: Id, how: Step) -> Flow<()> {
    let CharacterSet(mut steps) = CharacterSet::read(m, other).await?;
    steps.push(how);
    change(m, set, &steps).await
}

fn is_mutable(m: &mut Machine<'_>, class: Class) -> Flow<bool> {
    m.rt.inherits_from(class, class_named(m, MUTABLE)?)
}

async fn standard(m: &mut Machine<'_>, class: Class, test: u64) -> Flow<Id> {
    if !is_mutable(m, class)? {
        return shared(m, "NSBuiltinCharacterSet", test);
    }
    let set = new(m, class, &[]).await?;
    TEST.set(m, set, test).map(|()| set)
}

async fn new(m: &mut Machine<'_>, class: Class, steps: &[Step]) -> Flow<Id> {
    let name = if is_mutable(m, class)? { MUTABLE } else { IMMUTABLE };
    let set = instantiate(m, name)?;
    change(m, set, steps).await?;
    m.autorelease(set).await
}

/// The steps never change in place, so a copy shares them.
async fn copy(m: &mut Machine<'_>, set: Id, class: &'static str) -> Flow<Id> {
    let copy = instantiate(m, class)?;
    TEST.set(m, copy, TEST.get(m, set)?)?;
    STEPS.set_retained(m, copy, STEPS.get(m, set)?).await.map(|()| copy)
}
