//! Floating-point functions. They come from the libm crate, so every host gives the same bits.
//!
//! A `float` form computes in double precision, and its result is rounded on return.

use crate::library::entry::{Module, function};
use crate::runtime::{Address, Word};

pub const MODULE: Module = Module {
    title: "math.h",
    entries: &[
        function!("double sqrt(double x)", "", |_, x: f64| Ok(libm::sqrt(x))),
        function!("float sqrtf(float x)", "", |_, x: f64| Ok(libm::sqrt(x))),
        function!("double cbrt(double x)", "", |_, x: f64| Ok(libm::cbrt(x))),
        function!("double fabs(double x)", "", |_, x: f64| Ok(libm::fabs(x))),
        function!("float fabsf(float x)", "", |_, x: f64| Ok(libm::fabs(x))),
        function!("double floor(double x)", "", |_, x: f64| Ok(libm::floor(x))),
        function!("float floorf(float x)", "", |_, x: f64| Ok(libm::floor(x))),
        function!("double ceil(double x)", "", |_, x: f64| Ok(libm::ceil(x))),
        function!("float ceilf(float x)", "", |_, x: f64| Ok(libm::ceil(x))),
        function!("double round(double x)", "", |_, x: f64| Ok(libm::round(x))),
        function!("float roundf(float x)", "", |_, x: f64| Ok(libm::round(x))),
        function!("double trunc(double x)", "", |_, x: f64| Ok(libm::trunc(x))),
        function!("float truncf(float x)", "", |_, x: f64| Ok(libm::trunc(x))),
        function!("double rint(double x)", "", |_, x: f64| Ok(libm::rint(x))),
        function!("double exp(double x)", "", |_, x: f64| Ok(libm::exp(x))),
        function!("float expf(float x)", "", |_, x: f64| Ok(libm::exp(x))),
        function!("double exp2(double x)", "", |_, x: f64| Ok(libm::exp2(x))),
        function!("double log(double x)", "", |_, x: f64| Ok(libm::log(x))),
        function!("float logf(float x)", "", |_, x: f64| Ok(libm::log(x))),
        function!("double log2(double x)", "", |_, x: f64| Ok(libm::log2(x))),
        function!("float log2f(float x)", "", |_, x: f64| Ok(libm::log2(x))),
        function!("double log10(double x)", "", |_, x: f64| Ok(libm::log10(x))),
        function!("float log10f(float x)", "", |_, x: f64| Ok(libm::log10(x))),
        function!("double sin(double x)", "", |_, x: f64| Ok(libm::sin(x))),
        function!("float sinf(float x)", "", |_, x: f64| Ok(libm::sin(x))),
        function!("double cos(double x)", "", |_, x: f64| Ok(libm::cos(x))),
        function!("float cosf(float x)", "", |_, x: f64| Ok(libm::cos(x))),
        function!("double tan(double x)", "", |_, x: f64| Ok(libm::tan(x))),
        function!("float tanf(float x)", "", |_, x: f64| Ok(libm::tan(x))),
        function!("double asin(double x)", "", |_, x: f64| Ok(libm::asin(x))),
        function!("double acos(double x)", "", |_, x: f64| Ok(libm::acos(x))),
        function!("double atan(double x)", "", |_, x: f64| Ok(libm::atan(x))),
        function!("double sinh(double x)", "", |_, x: f64| Ok(libm::sinh(x))),
        function!("double cosh(double x)", "", |_, x: f64| Ok(libm::cosh(x))),
        function!("double tanh(double x)", "", |_, x: f64| Ok(libm::tanh(x))),
        function!("double pow(double x, double y)", "", |_, x: f64, y: f64| Ok(libm::pow(x, y))),
        function!("float powf(float x, float y)", "", |_, x: f64, y: f64| Ok(libm::pow(x, y))),
        function!("double fmod(double x, double y)", "", |_, x: f64, y: f64| Ok(libm::fmod(x, y))),
        function!("float fmodf(float x, float y)", "", |_, x: f64, y: f64| Ok(libm::fmod(x, y))),
        function!("double fmin(double x, double y)", "", |_, x: f64, y: f64| Ok(libm::fmin(x, y))),
        function!("float fminf(float x, float y)", "", |_, x: f64, y: f64| Ok(libm::fmin(x, y))),
        function!("double fmax(double x, double y)", "", |_, x: f64, y: f64| Ok(libm::fmax(x, y))),
        function!("float fmaxf(float x, float y)", "", |_, x: f64, y: f64| Ok(libm::fmax(x, y))),
        function!("double atan2(double x, double y)", "", |_, x: f64, y: f64| Ok(libm::atan2(x, y))),
        function!("float atan2f(float x, float y)", "", |_, x: f64, y: f64| Ok(libm::atan2(x, y))),
        function!("double hypot(double x, double y)", "", |_, x: f64, y: f64| Ok(libm::hypot(x, y))),
        function!("double copysign(double x, double y)", "", |_, x: f64, y: f64| Ok(libm::copysign(x, y))),
        function!("long lround(double x)", "", |_, x: f64| Ok(x.round() as i64)),
        function!("long lroundf(float x)", "", |_, x: f64| Ok(x.round() as i64)),
        function!("long long llround(double x)", "", |_, x: f64| Ok(x.round() as i64)),
        function!("double ldexp(double x, int exponent)", "", |_, x: f64, exponent: i32| Ok(libm::ldexp(x, exponent))),
        function!("double modf(double x, double *whole)", "", |m, x: f64, whole_out: Address| {
            let (fraction, whole) = libm::modf(x);
            m.rt.memory.store_word(whole_out, whole).map(|()| fraction)
        }),
        function!("double frexp(double x, int *exponent)", "", |m, x: f64, exponent_out: Address| {
            let (fraction, exponent) = libm::frexp(x);
            m.rt.memory.store(exponent_out, 4, exponent as Word).map(|()| fraction)
        }),
        function!("double remainder(double x, double y)", "", |_, x: f64, y: f64| Ok(libm::remainder(x, y))),
        function!("double log1p(double x)", "", |_, x: f64| Ok(libm::log1p(x))),
        function!("double nearbyint(double x)", "", |_, x: f64| Ok(libm::rint(x))),
        function!("long lrint(double x)", "", |_, x: f64| Ok(libm::rint(x) as i64)),
        function!("float hypotf(float x, float y)", "", |_, x: f64, y: f64| Ok(libm::hypot(x, y))),
        function!("double expm1(double x)", "", |_, x: f64| Ok(libm::expm1(x))),
        function!("double fdim(double x, double y)", "", |_, x: f64, y: f64| Ok(libm::fdim(x, y))),
        function!("double nextafter(double x, double y)", "", |_, x: f64, y: f64| Ok(libm::nextafter(x, y))),
        function!("double fma(double x, double y, double z)", "", |_, x: f64, y: f64, z: f64| Ok(libm::fma(x, y, z))),
        function!("float fmaf(float x, float y, float z)", "", |_, x: f64, y: f64, z: f64| {
            Ok(f64::from(libm::fmaf(x as f32, y as f32, z as f32)))
        }),
        function!("int isnan(double x)", "", |_, x: f64| Ok(i32::from(x.is_nan()))),
        function!("int isinf(double x)", "", |_, x: f64| Ok(i32::from(x.is_infinite()))),
        function!("int isfinite(double x)", "", |_, x: f64| Ok(i32::from(x.is_finite()))),
        function!("int signbit(double x)", "", |_, x: f64| Ok(i32::from(x.is_sign_negative()))),
    ],
};
