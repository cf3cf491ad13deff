//! NSCharacterSet: one of the standard sets or the characters of a string, either of them inverted or not.

use unicode_properties::GeneralCategoryGroup::{Letter, Mark, Number, Punctuation};
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use super::cluster::{IMMORTAL, shared};
use super::string;
use super::string::search::Span;
use crate::interp::Machine;
use crate::library::entry::{Module, class, method};
use crate::library::support::{autorelease, dealloc_releasing, field, instantiate, retained_self};
use crate::runtime::{Flow, Id, Word};

const TEST: u64 = 0;
const IS_INVERTED: u64 = 1;
const CHARACTERS: u64 = 2;

/// By the number in a set's first ivar. Set 0 has only the characters of its string.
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
                method("+ (NSCharacterSet *)whitespaceCharacterSet", |m, _| standard(m, 1)),
                method("+ (NSCharacterSet *)whitespaceAndNewlineCharacterSet", |m, _| standard(m, 2)),
                method("+ (NSCharacterSet *)newlineCharacterSet", |m, _| standard(m, 3)),
                method("+ (NSCharacterSet *)decimalDigitCharacterSet", |m, _| standard(m, 4)),
                method("+ (NSCharacterSet *)letterCharacterSet", |m, _| standard(m, 5)),
                method("+ (NSCharacterSet *)alphanumericCharacterSet", |m, _| standard(m, 6)),
                method("+ (NSCharacterSet *)uppercaseLetterCharacterSet", |m, _| standard(m, 7)),
                method("+ (NSCharacterSet *)lowercaseLetterCharacterSet", |m, _| standard(m, 8)),
                method("+ (NSCharacterSet *)punctuationCharacterSet", |m, _| standard(m, 9)),
                method("+ (NSCharacterSet *)characterSetWithCharactersInString:(NSString *)characters", |m, a| {
                    new(m, 0, 0, a[2])
                }),
                method("- (NSCharacterSet *)invertedSet", |m, a| {
                    new(m, field(m, a[0], TEST)?, field(m, a[0], IS_INVERTED)? ^ 1, field(m, a[0], CHARACTERS)?)
                }),
                method("- (BOOL)characterIsMember:(unichar)character", |m, a| {
                    Ok(CharacterSet::read(m, a[0])?.contains(a[2] as u16 as u32).into())
                }),
                method("- (id)copyWithZone:(NSZone *)zone", retained_self),
                method("- (void)dealloc", |m, a| dealloc_releasing(m, a[0], CHARACTERS..CHARACTERS + 1)),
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
    pub fn read(m: &mut Machine<'_>, set: Id) -> Flow<Self> {
        let test = *TESTS.get(field(m, set, TEST)? as usize).unwrap_or(&TESTS[0]);
        let mut characters: Vec<u32> = code_points(&string::units(m, field(m, set, CHARACTERS)?)?).collect();
        characters.sort_unstable();
        Ok(Self { test, is_inverted: field(m, set, IS_INVERTED)? != 0, characters })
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

fn standard(m: &mut Machine<'_>, test: Word) -> Flow<Id> {
    shared(m, "NSBuiltinCharacterSet", test)
}

fn new(m: &mut Machine<'_>, test: Word, is_inverted: Word, characters: Id) -> Flow<Id> {
    let characters = m.send(characters, "copy", &[])?;
    let set = instantiate(m, "__NSCFCharacterSet", &[test, is_inverted, characters])?;
    autorelease(m, set)
}
