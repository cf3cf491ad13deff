#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| objcrt::fuzz::encoding(text));
