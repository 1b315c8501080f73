#![no_main]

use poolcast::Needs;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(pool) = poolcast::input::read_pool(text) {
        pool.value.fit(&Needs::slots(9));
        pool.value.demand(&[Needs::slots(1), Needs::slots(2).instances(3)]);
    }
});
