//! NSCharacterSet: one of the standard sets or the characters of a string, either of them inverted or not.

use unicode_properties::GeneralCategoryGroup::{Letter, Mark, Number, Punctuation};
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use super::cluster::{IMMORTAL, shared};
use super::string;
use super::string::search::Span;
use crate::library::entry::{Module, class, method};
use crate::library::support::{Field, dealloc, field, instantiate, retained_self};
use crate::runtime::{Class, Flow, Id};
use crate::vm::Machine;

const CLASS: &str = "NSCharacterSet";
const TEST: Field<u64> = field!(CLASS, "_test");
const IS_INVERTED: Field<bool> = field!(CLASS, "_isInverted");
const CHARACTERS: Field<Id> = field!(CLASS, "_characters");

/// A set's `_test` is its place here. Set 0 has only the characters of its string.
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

pub const MODULE: Module = Module {
    title: "Character sets",
    entries: &[
        class(
            "@interface NSCharacterSet : NSObject <NSCopying> { NSUInteger _test; NSUInteger _isInverted; NSString \
             *_characters; }",
            "The standard sets go by Unicode's general categories.",
            &[
                method!("+ (NSCharacterSet *)whitespaceCharacterSet", |m| standard(m, 1)),
                method!("+ (NSCharacterSet *)whitespaceAndNewlineCharacterSet", |m| standard(m, 2)),
                method!("+ (NSCharacterSet *)newlineCharacterSet", |m| standard(m, 3)),
                method!("+ (NSCharacterSet *)decimalDigitCharacterSet", |m| standard(m, 4)),
                method!("+ (NSCharacterSet *)letterCharacterSet", |m| standard(m, 5)),
                method!("+ (NSCharacterSet *)alphanumericCharacterSet", |m| standard(m, 6)),
                method!("+ (NSCharacterSet *)uppercaseLetterCharacterSet", |m| standard(m, 7)),
                method!("+ (NSCharacterSet *)lowercaseLetterCharacterSet", |m| standard(m, 8)),
                method!("+ (NSCharacterSet *)punctuationCharacterSet", |m| standard(m, 9)),
                method!(
                    "+ (NSCharacterSet *)characterSetWithCharactersInString:(NSString *)characters",
                    async |m, _: Class, characters: Id| new(m, 0, false, characters).await
                ),
                method!("- (NSCharacterSet *)invertedSet", async |m, this: Id| {
                    new(m, TEST.get(m, this)?, !IS_INVERTED.get(m, this)?, CHARACTERS.get(m, this)?).await
                }),
                method!("- (BOOL)characterIsMember:(unichar)character", async |m, this: Id, character: u64| {
                    Ok(CharacterSet::read(m, this).await?.contains(character as u16 as u32))
                }),
                method!("- (id)copyWithZone:(NSZone *)zone", retained_self),
                method!("- (void)dealloc", async |m, this: Id| dealloc(m, CLASS, this, &[CHARACTERS]).await),
            ],
        ),
        class("@interface __NSCFCharacterSet : NSCharacterSet", "", &[]),
        class("@interface NSBuiltinCharacterSet : NSCharacterSet", "", IMMORTAL),
    ],
};

pub struct CharacterSet {
    test: fn(char) -> bool,
    is_inverted: bool,
    characters: Vec<u32>,
}

impl CharacterSet {
    pub async fn read(m: &mut Machine<'_>, set: Id) -> Flow<Self> {
        let test = *TESTS.get(TEST.get(m, set)? as usize).unwrap_or(&TESTS[0]);
        let mut characters: Vec<u32> = code_points(&string::units(m, CHARACTERS.get(m, set)?).await?).collect();
        characters.sort_unstable();
        Ok(Self { test, is_inverted: IS_INVERTED.get(m, set)?, characters })
    }

    fn contains(&self, point: u32) -> bool {
        (self.characters.binary_search(&point).is_ok() || char::from_u32(point).is_some_and(self.test))
            != self.is_inverted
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

fn standard(m: &mut Machine<'_>, test: u64) -> Flow<Id> {
    shared(m, "NSBuiltinCharacterSet", test)
}

async fn new(m: &mut Machine<'_>, test: u64, is_inverted: bool, characters: Id) -> Flow<Id> {
    let characters = m.send(characters, "copy", ()).await?;
    let set = instantiate(m, "__NSCFCharacterSet")?;
    TEST.set(m, set, test)?;
    IS_INVERTED.set(m, set, is_inverted)?;
    CHARACTERS.set(m, set, characters)?;
    m.autorelease(set).await
}
