//! The settings of the two engines.

use std::num::NonZeroUsize;

use wasmtime::{Config, Engine, Result};

use super::{STACK_SIZE, raw};

/// A guest on this engine yields by its fuel alone. Epochs as well would make Python a tenth
/// larger and a seventh slower.
pub(super) fn new_engine() -> Result<Engine> {
    let mut config = shared_config();
    // For Python, this debugging information would take tens of megabytes.
    config.generate_address_map(false).debug_symbols(false).wasm_backtrace_max_frames(None);
    if let Some(features) = common_cpu_features() {
        config.target(&target_lexicon::HOST.to_string())?;
        raw::enable_cpu_features(&mut config, features);
    }
    Engine::new(&config)
}

/// A backtrace costs nothing until there is a trap.
pub(super) fn new_plugin_engine() -> Result<Engine> {
    let mut config = shared_config();
    config.epoch_interruption(true).wasm_backtrace_max_frames(NonZeroUsize::new(100));
    Engine::new(&config)
}

fn shared_config() -> Config {
    let mut config = Config::new();
    config.consume_fuel(true).wasm_exceptions(true).native_unwind_info(cfg!(windows));
    config.max_wasm_stack(STACK_SIZE).async_stack_size(STACK_SIZE + (2 << 20));
    config.wasm_component_model_map(true).wasm_component_model_fixed_length_lists(true);
    config
}

/// Returns Cranelift's names for the features that most processors of this kind have, if this one has
/// them. Code that uses no others can be compiled on one machine and run on another.
fn common_cpu_features() -> Option<&'static [&'static str]> {
    cfg_select! {
        target_arch = "x86_64" => {
            let is_v3 = is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("fma")
                && is_x86_feature_detected!("lzcnt");
            is_v3.then_some(&["x86-64-v3", "has_avx"])
        }
        all(target_arch = "aarch64", target_os = "linux") => { Some(&[]) }
        _ => { None }
    }
}
