//! libFuzzer's entry point. `FUZZ_TARGET` names the parser.
#![no_main]

use std::env;

use folkmoot_fuzz::Harness;

thread_local! {
    static HARNESS: Harness = Harness::new().expect("the harness starts");
    static TARGET: String = env::var("FUZZ_TARGET").expect("FUZZ_TARGET is set");
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let checked = HARNESS.with(|harness| TARGET.with(|target| harness.check(target, input)));
    checked.expect("the input passes");
});
