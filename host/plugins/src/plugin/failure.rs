//! The messages that say why a call of a plugin failed.

use std::fmt::Display;

use bytesize::ByteSize;
use folkmoot_wasm::{files::DiskFull, memory::MemoryLimit};
use wasmtime::Trap;
use wasmtime_wasi::I32Exit;

use super::Plugin;
use crate::guest::Guest;

pub(super) fn trap(plugin: &Plugin, error: &wasmtime::Error, guest: &Guest) -> String {
    let config = &plugin.0.config;
    if let Some(DiskFull { limit }) = error.downcast_ref() {
        return limit_reached(plugin, "disk", limit, "disk` and `max_files");
    }
    let trap = error.downcast_ref::<Trap>();
    if trap == Some(&Trap::OutOfFuel) {
        return limit_reached(plugin, "fuel", config.limits.fuel, "fuel");
    }
    match guest.memory.exceeded() {
        Some(MemoryLimit::Host) => {
            return format!("the plugin reached the {}", config.runtime.describe_total_memory());
        }
        Some(MemoryLimit::Instance) => {
            return limit_reached(plugin, "memory", ByteSize(config.limits.memory), "memory");
        }
        None => {}
    }

    let cause = if trap == Some(&Trap::UnreachableCodeReached) {
        "the plugin crashed".into()
    } else if let Some(I32Exit(status)) = error.downcast_ref() {
        format!("the plugin exited with status {status}")
    } else {
        format!("the plugin was stopped: {}", error.root_cause())
    };
    match guest.stderr.text().trim() {
        "" => cause,
        stderr => format!("{cause}:\n{stderr}"),
    }
}

pub(super) fn timeout(plugin: &Plugin) -> String {
    let timeout = humantime::format_duration(plugin.0.config.limits.timeout);
    limit_reached(plugin, "time", timeout, "timeout")
}

pub(super) fn too_many_calls(plugin: &Plugin) -> String {
    limit_reached(plugin, "call", plugin.0.config.limits.max_calls, "max_calls")
}

/// Suggests a mount, if the plugin's error reads as if it lacked one.
///
/// The guest's own C library refuses a path that is under no mount, so the host never sees the
/// attempt and has only the error's text to go by.
pub(super) fn mount_hint(plugin: &Plugin, error: &str) -> Option<String> {
    let mentions = |phrases: [&str; 2]| phrases.iter().any(|phrase| error.contains(phrase));
    let mounts = &plugin.0.config.grants.mounts;
    let has_read_only_mount = mounts.iter().any(|mount| !mount.is_writable);
    let key = if mounts.is_empty() && mentions(["No such file or directory", "pre-opened"]) {
        "mounts"
    } else if has_read_only_mount && mentions(["Operation not permitted", "Read-only file"]) {
        "writable_mounts"
    } else {
        return None;
    };
    Some(format!(
        r#"{key} = {{ "/data" = "FOLDER" }} under [plugins.{}] would give it a folder"#,
        plugin.name()
    ))
}

fn limit_reached(plugin: &Plugin, kind: &str, amount: impl Display, key: &str) -> String {
    format!(
        "the plugin reached its {kind} limit of {amount} (`{key}` under [plugins.{}])",
        plugin.name()
    )
}
