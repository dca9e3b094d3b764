//! Implements each role's trait by calling the interface that a plugin exports for it.

mod agent;
mod hook;
mod selector;
mod tool;

use folkmoot_core::role::Context;
use wasmtime::component::Resource;

pub(super) use agent::PluginAgent;
pub use hook::PluginHook;
pub(super) use selector::PluginSelector;
pub(super) use tool::declared_tools;

use crate::guest::{CallInput, convert};

/// The part of the input that agents and selectors have in common.
fn chat_input(context: &Context) -> CallInput {
    let members = context.members().map(convert::member).collect();
    CallInput {
        transcript: Some(context.transcript()),
        members,
        user: context.user().map(Into::into),
        session: context.session().map(Into::into),
        ..CallInput::default()
    }
}

/// The handle that an export takes as its argument. Its number is never read, because its methods
/// all use the instance's [`CallInput`].
fn call_handle<T: 'static>() -> Resource<T> {
    Resource::new_own(0)
}
