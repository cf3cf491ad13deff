//! The macros that no header could define: `__LINE__`, `__has_feature` and their kin, and `_Pragma`.

use super::directive::HeaderName;
use super::expand::{Pending, spell, string_literal};
use super::{Outcome, Preprocessor};
use crate::syntax::Diagnostic;
use crate::syntax::attributes::treatment;
use crate::syntax::lexer::Lexer;
use crate::syntax::token::{Token, TokenKind};

const FEATURES: &str = "objc_arc_weak objc_arc_fields objc_instancetype objc_fixed_enum objc_bool objc_subscripting \
    objc_array_literals objc_dictionary_literals objc_boxed_expressions objc_boxed_nsvalue_expressions objc_generics \
    objc_generics_variance objc_kindof objc_class_property objc_nonfragile_abi objc_default_synthesize_properties \
    objc_property_explicit_atomic objc_weak_class objc_bridge_id blocks nullability nullability_on_arrays \
    assume_nonnull c_alignas c_alignof c_atomic c_generic_selections c_static_assert c_thread_local \
    attribute_availability attribute_deprecated_with_message attribute_unavailable_with_message \
    attribute_ns_returns_retained attribute_ns_returns_not_retained attribute_ns_consumed attribute_ns_consumes_self \
    attribute_cf_returns_retained attribute_cf_returns_not_retained attribute_cf_consumed attribute_objc_method_family \
    attribute_overloadable enumerator_attributes arc_cf_code_audited";

/// Without `__builtin_`, or the letters and digits that end the name of each width.
const FUNCTIONS: &str = "abs add_overflow alloca assume assume_aligned available bitreverse bswap choose_expr clrsb clz \
    constant_p ctz expect expect_with_probability fabs ffs huge_val huge_valf inf inff isinf isnan memcmp memcpy \
    memmove memset mul_overflow nan nanf offsetof parity popcount prefetch rotateleft rotateright sadd_overflow \
    smul_overflow ssub_overflow strcmp strlen sub_overflow trap types_compatible_p uadd_overflow umul_overflow \
    unpredictable unreachable usub_overflow va_arg va_copy va_end va_start";

fn is_value(name: &str) -> bool {
    matches!(name, "__LINE__" | "__FILE__" | "__FILE_NAME__" | "__BASE_FILE__" | "__COUNTER__" | "__INCLUDE_LEVEL__")
}

#[rustfmt::skip]
fn is_query(name: &str) -> bool {
    matches!(name,
        "__has_feature" | "__has_extension" | "__has_attribute" | "__has_c_attribute" | "__has_cpp_attribute"
        | "__has_builtin" | "__has_include" | "__has_include_next" | "__has_warning")
}

pub fn is_builtin(name: &str) -> bool {
    is_value(name) || is_query(name)
}

impl Preprocessor<'_> {
    /// Like `expand`, for a name that is no ordinary macro.
    pub(super) fn expand_builtin(&mut self, token: &Token) -> Outcome<bool> {
        let name = token.text();
        if !name.starts_with('_') {
            return Ok(false);
        }
        let mut site = token.clone();
        let kind = if is_value(name) {
            self.builtin_value(token)
        } else if is_query(name) {
            let operand = self.builtin_operand(&mut site)?;
            number(usize::from(self.answer(name, &operand)?))
        } else if name == "_Pragma" {
            let operand = self.builtin_operand(&mut site)?;
            let text = spell(&self.expand_list(&operand)?);
            self.pragma(&Lexer::strict(text.trim_matches('"').into(), 0).rest_of_line(), site.span)?;
            return Ok(true);
        } else {
            return Ok(false);
        };
        self.pending.push(Pending::Token(site.replaced(kind)));
        Ok(true)
    }

    fn builtin_value(&mut self, token: &Token) -> TokenKind {
        let (file, line) = self.sources.last_line(token.span).unwrap_or_default();
        match token.text() {
            "__LINE__" => number(line),
            "__FILE__" => string_literal(file),
            "__FILE_NAME__" => string_literal(file.rsplit(['/', '\\']).next().unwrap_or(file)),
            "__BASE_FILE__" => string_literal(self.sources.last_line(token.origin).unwrap_or_default().0),
            "__INCLUDE_LEVEL__" => number(self.headers.len()),
            _ => {
                self.checkpoint(token.origin);
                let count = self.macros.counter;
                self.macros.counter = count.wrapping_add(1);
                number(count as usize)
            }
        }
    }

    fn builtin_operand(&mut self, site: &mut Token) -> Outcome<Vec<Token>> {
        if !self.take_parenthesis()? {
            return Err(Diagnostic::error(site.span, format!("expected `(` after `{}`", site.text())).into());
        }
        Ok(self.arguments(site, 1)?.concat())
    }

    fn answer(&mut self, query: &str, operand: &[Token]) -> Outcome<bool> {
        let text = spell(operand);
        let name = text.trim_matches('_');
        let lists = |list: &str, name: &str| list.split(' ').any(|entry| entry == name);
        Ok(match query {
            "__has_feature" | "__has_extension" if name == "objc_arc" => self.environment.is_arc(),
            "__has_feature" | "__has_extension" => lists(FEATURES, name),
            "__has_attribute" => treatment(&text).is_some(),
            "__has_builtin" => text.strip_prefix("__builtin_").is_some_and(|name| {
                lists(FUNCTIONS, name)
                    || lists(FUNCTIONS, name.trim_end_matches(|c: char| c == 'l' || c.is_ascii_digit()))
            }),
            "__has_include" | "__has_include_next" => match self.header_name(operand)? {
                Some(HeaderName::System(name)) if is_system_header(&name) => true,
                Some(HeaderName::System(name) | HeaderName::Local(name)) => {
                    operand.first().is_some_and(|at| self.has_header(&name, at.span))
                }
                None => false,
            },
            _ => query == "__has_warning",
        })
    }
}

/// Whether the library stands in for this header, whatever files there are.
pub(super) fn is_system_header(name: &str) -> bool {
    const FOLDERS: &str =
        "objc Foundation CoreFoundation CoreGraphics QuartzCore UIKit dispatch libkern mach mach-o malloc sys os";
    const FILES: &str = "assert ctype errno float inttypes limits math pthread stdarg stdbool stddef stdint stdio \
        stdlib string strings time unistd Availability AvailabilityMacros Block TargetConditionals dlfcn execinfo \
        iso646 locale setjmp signal stdalign stdatomic wchar";
    match name.split_once('/') {
        Some((folder, _)) => FOLDERS.split(' ').any(|known| known == folder),
        None => FILES.split(' ').any(|file| name.strip_suffix(".h") == Some(file)),
    }
}

pub fn number(value: usize) -> TokenKind {
    TokenKind::Number(value.to_string().into())
}
