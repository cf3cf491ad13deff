//! The names of standard C, and of everyday POSIX, that the library lacks. Using one is objcrt's gap, not a mistake.

const NAMES: &str = "\
    _Exit _exit quick_exit at_quick_exit system setenv unsetenv putenv aligned_alloc posix_memalign valloc \
    ldiv lldiv ldiv_t lldiv_t imaxabs imaxdiv imaxdiv_t strtoimax strtoumax strtold qsort_r mergesort heapsort \
    mblen mbtowc wctomb mbstowcs wcstombs wint_t mbstate_t char16_t char32_t max_align_t \
    stdin fopen freopen fclose fread fgets fgetc getc getchar gets getline ungetc scanf fscanf vscanf vfscanf vsscanf \
    fseek ftell rewind fgetpos fsetpos fpos_t feof ferror clearerr fileno perror remove rename tmpfile tmpnam vasprintf \
    BUFSIZ FILENAME_MAX FOPEN_MAX SEEK_SET SEEK_CUR SEEK_END strerror strcoll strxfrm strcasestr strnstr memmem memccpy \
    jmp_buf setjmp longjmp signal raise sig_atomic_t SIG_DFL SIG_IGN SIG_ERR SIGABRT SIGFPE SIGILL SIGINT SIGSEGV SIGTERM \
    setlocale localeconv LC_ALL LC_COLLATE LC_CTYPE LC_MONETARY LC_NUMERIC LC_TIME \
    time time_t clock clock_t CLOCKS_PER_SEC difftime mktime asctime ctime gmtime localtime strftime timespec_get \
    getpid fork open close read write \
    fpclassify isnormal isgreater isgreaterequal isless islessequal islessgreater isunordered float_t double_t \
    LDBL_MAX LDBL_MIN LDBL_TRUE_MIN \
    FP_NAN FP_INFINITE FP_ZERO FP_NORMAL FP_SUBNORMAL fenv_t fegetround fesetround feclearexcept fetestexcept";

/// Each also has a `float` form and a `long double` form, which end in `f` and `l`.
const MATH: &str = "\
    acos asin atan atan2 cos sin tan acosh asinh atanh cosh sinh tanh exp exp2 expm1 frexp ilogb ldexp log log10 log1p \
    log2 logb modf scalbn scalbln cbrt fabs hypot pow sqrt erf erfc lgamma tgamma ceil floor nearbyint rint lrint llrint \
    round lround llround trunc fmod remainder remquo copysign nan nextafter nexttoward fdim fmax fmin fma";

const FAMILIES: [&str; 10] =
    ["atomic_", "__atomic_", "__sync_", "OSAtomic", "pthread_", "sem_", "thrd_", "mtx_", "wcs", "wmem"];

pub fn is_standard_name(name: &str) -> bool {
    let is_math = |base: &str| name.strip_prefix(base).is_some_and(|rest| matches!(rest, "" | "f" | "l"));
    NAMES.split_whitespace().any(|known| known == name)
        || MATH.split_whitespace().any(is_math)
        || FAMILIES.iter().any(|prefix| name.starts_with(prefix))
}
