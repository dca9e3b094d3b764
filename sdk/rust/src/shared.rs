//! The run's shared state, which tools, selectors and agents can read and write.
//!
//! In a native build, such as a unit test, each thread has a table of its own.

use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, bindings::shared as host, native::NATIVE_HOST};

/// Returns the value of a key.
///
/// # Errors
///
/// If the value is not a `T`.
pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    let json = if cfg!(target_family = "wasm") {
        host::get(key)
    } else {
        NATIVE_HOST.with_borrow(|host| host.shared.get(key).cloned())
    };
    Ok(serde_json::from_str(json.as_deref().unwrap_or("null"))?)
}

/// Sets a key. `None` removes it. The change is discarded if the plugin's call fails.
///
/// # Errors
///
/// If the value cannot be written as JSON.
pub fn set(key: &str, value: impl Serialize) -> Result<()> {
    let json = serde_json::to_string(&value)?;
    if cfg!(target_family = "wasm") {
        host::set(key, &json);
    } else {
        NATIVE_HOST.with_borrow_mut(|host| host.shared.insert(key.into(), json));
    }
    Ok(())
}
