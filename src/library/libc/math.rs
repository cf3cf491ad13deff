//! Floating-point functions. They come from the libm crate, so every host gives the same bits.
//!
//! A `float` form computes in double precision, and its result is rounded on return.

use crate::interp::Arguments;
use crate::library::entry::{Module, function};
use crate::runtime::{Flow, Word};

pub const MODULE: Module = Module {
    title: "math.h",
    entries: &[
        function("double sqrt(double x)", "", |_, a| unary(a, libm::sqrt)),
        function("float sqrtf(float x)", "", |_, a| unary(a, libm::sqrt)),
        function("double cbrt(double x)", "", |_, a| unary(a, libm::cbrt)),
        function("double fabs(double x)", "", |_, a| unary(a, libm::fabs)),
        function("float fabsf(float x)", "", |_, a| unary(a, libm::fabs)),
        function("double floor(double x)", "", |_, a| unary(a, libm::floor)),
        function("float floorf(float x)", "", |_, a| unary(a, libm::floor)),
        function("double ceil(double x)", "", |_, a| unary(a, libm::ceil)),
        function("float ceilf(float x)", "", |_, a| unary(a, libm::ceil)),
        function("double round(double x)", "", |_, a| unary(a, libm::round)),
        function("float roundf(float x)", "", |_, a| unary(a, libm::round)),
        function("double trunc(double x)", "", |_, a| unary(a, libm::trunc)),
        function("float truncf(float x)", "", |_, a| unary(a, libm::trunc)),
        function("double rint(double x)", "", |_, a| unary(a, libm::rint)),
        function("double exp(double x)", "", |_, a| unary(a, libm::exp)),
        function("float expf(float x)", "", |_, a| unary(a, libm::exp)),
        function("double exp2(double x)", "", |_, a| unary(a, libm::exp2)),
        function("double log(double x)", "", |_, a| unary(a, libm::log)),
        function("float logf(float x)", "", |_, a| unary(a, libm::log)),
        function("double log2(double x)", "", |_, a| unary(a, libm::log2)),
        function("float log2f(float x)", "", |_, a| unary(a, libm::log2)),
        function("double log10(double x)", "", |_, a| unary(a, libm::log10)),
        function("float log10f(float x)", "", |_, a| unary(a, libm::log10)),
        function("double sin(double x)", "", |_, a| unary(a, libm::sin)),
        function("float sinf(float x)", "", |_, a| unary(a, libm::sin)),
        function("double cos(double x)", "", |_, a| unary(a, libm::cos)),
        function("float cosf(float x)", "", |_, a| unary(a, libm::cos)),
        function("double tan(double x)", "", |_, a| unary(a, libm::tan)),
        function("float tanf(float x)", "", |_, a| unary(a, libm::tan)),
        function("double asin(double x)", "", |_, a| unary(a, libm::asin)),
        function("double acos(double x)", "", |_, a| unary(a, libm::acos)),
        function("double atan(double x)", "", |_, a| unary(a, libm::atan)),
        function("double sinh(double x)", "", |_, a| unary(a, libm::sinh)),
        function("double cosh(double x)", "", |_, a| unary(a, libm::cosh)),
        function("double tanh(double x)", "", |_, a| unary(a, libm::tanh)),
        function("double pow(double x, double y)", "", |_, a| binary(a, libm::pow)),
        function("float powf(float x, float y)", "", |_, a| binary(a, libm::pow)),
        function("double fmod(double x, double y)", "", |_, a| binary(a, libm::fmod)),
        function("float fmodf(float x, float y)", "", |_, a| binary(a, libm::fmod)),
        function("double fmin(double x, double y)", "", |_, a| binary(a, libm::fmin)),
        function("float fminf(float x, float y)", "", |_, a| binary(a, libm::fmin)),
        function("double fmax(double x, double y)", "", |_, a| binary(a, libm::fmax)),
        function("float fmaxf(float x, float y)", "", |_, a| binary(a, libm::fmax)),
        function("double atan2(double x, double y)", "", |_, a| binary(a, libm::atan2)),
        function("float atan2f(float x, float y)", "", |_, a| binary(a, libm::atan2)),
        function("double hypot(double x, double y)", "", |_, a| binary(a, libm::hypot)),
        function("double copysign(double x, double y)", "", |_, a| binary(a, libm::copysign)),
        function("long lround(double x)", "", |_, a| Ok(a.float(0).round() as i64 as Word)),
        function("long lroundf(float x)", "", |_, a| Ok(a.float(0).round() as i64 as Word)),
        function("long long llround(double x)", "", |_, a| Ok(a.float(0).round() as i64 as Word)),
        function("double ldexp(double x, int exponent)", "", |_, a| Ok(libm::ldexp(a.float(0), a[1] as i32).to_bits())),
        function("double modf(double x, double *whole)", "", |m, a| {
            let (fraction, whole) = libm::modf(a.float(0));
            m.rt.memory.store_word(a[1], whole.to_bits()).map(|()| fraction.to_bits())
        }),
        function("double frexp(double x, int *exponent)", "", |m, a| {
            let (fraction, exponent) = libm::frexp(a.float(0));
            m.rt.memory.store(a[1], 4, exponent as Word).map(|()| fraction.to_bits())
        }),
        function("double remainder(double x, double y)", "", |_, a| binary(a, libm::remainder)),
        function("double log1p(double x)", "", |_, a| unary(a, libm::log1p)),
        function("double nearbyint(double x)", "", |_, a| unary(a, libm::rint)),
        function("long lrint(double x)", "", |_, a| Ok(libm::rint(a.float(0)) as i64 as Word)),
        function("float hypotf(float x, float y)", "", |_, a| binary(a, libm::hypot)),
        function("double expm1(double x)", "", |_, a| unary(a, libm::expm1)),
        function("double fdim(double x, double y)", "", |_, a| binary(a, libm::fdim)),
        function("double nextafter(double x, double y)", "", |_, a| binary(a, libm::nextafter)),
        function("double fma(double x, double y, double z)", "", |_, a| {
            Ok(libm::fma(a.float(0), a.float(1), a.float(2)).to_bits())
        }),
        function("float fmaf(float x, float y, float z)", "", |_, a| {
            Ok(f64::from(libm::fmaf(a.float(0) as f32, a.float(1) as f32, a.float(2) as f32)).to_bits())
        }),
        function("int isnan(double x)", "", |_, a| Ok(a.float(0).is_nan().into())),
        function("int isinf(double x)", "", |_, a| Ok(a.float(0).is_infinite().into())),
        function("int isfinite(double x)", "", |_, a| Ok(a.float(0).is_finite().into())),
        function("int signbit(double x)", "", |_, a| Ok(a.float(0).is_sign_negative().into())),
    ],
};

fn unary(a: &Arguments<'_>, function: fn(f64) -> f64) -> Flow<Word> {
    Ok(function(a.float(0)).to_bits())
}

fn binary(a: &Arguments<'_>, function: fn(f64, f64) -> f64) -> Flow<Word> {
    Ok(function(a.float(0), a.float(1)).to_bits())
}
