//! A component that exports plain functions and does not use Folkmoot's WIT.
#![cfg(target_family = "wasm")]
#![allow(unsafe_code, missing_docs, reason = "the bindings are generated")]

use wasip2::{clocks::monotonic_clock, http::types::Fields, random::random};

wit_bindgen::generate!();

struct Plain;

export!(Plain);

impl Guest for Plain {
    fn echo(value: Everything) -> Everything {
        value
    }

    fn invert(number: f64) -> Result<f64, Shade> {
        if number < 0.0 { Err(Shade::LightGrey) } else { Ok(1.0 / number) }
    }

    fn random_bytes(count: u64) -> u64 {
        random::get_random_bytes(count).len() as u64
    }

    fn hold_resources() {
        loop {
            std::mem::forget(monotonic_clock::subscribe_duration(1));
        }
    }

    fn big_header() -> Result<(), String> {
        Fields::new().append("a", &vec![b'a'; 1 << 20]).map_err(|error| error.to_string())
    }
}

impl exports::left::Guest for Plain {
    type Counter = Self;

    fn name() -> String {
        "left".into()
    }
}

impl exports::left::GuestCounter for Plain {
    fn new() -> Self {
        Self
    }
}

impl exports::right::Guest for Plain {
    fn name() -> String {
        "right".into()
    }

    fn only_here() -> Vec<u8> {
        vec![1, 2]
    }
}
