#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| drop(poolcast::input::read_samples(text)));
