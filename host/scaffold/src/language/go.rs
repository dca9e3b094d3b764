//! Builds a Go plugin.
//!
//! Go produces only a core module, which exports every role. Running its initialisation shows which
//! roles the plugin has, and leaves the memory from which each call starts.

mod bindings;
mod compiler;
mod module;
mod startup;

use std::io::{self, Write as _};

use anyhow::Result;
use wit_component::StringEncoding;

use super::BuildContext;
use crate::{component, embedded::SDK_FOLDER, role::Role};
pub(super) use compiler::Go;
use startup::Startup;

const HINT: &str = "call folkmoot.RegisterTool, RegisterSelector, RegisterAgent or RegisterHook \
                    in an init function";

pub(super) fn build(context: &BuildContext) -> Result<Vec<u8>> {
    let go = Go::find(context.project)?;
    let (resolve, every_role) = component::world(context.scratch, &Role::ALL, HINT)?;
    bindings::write(resolve, every_role, &context.project.join(SDK_FOLDER))?;
    let compiled = go.build(context.scratch)?;

    let Startup { roles, snapshot, fresh_input } = Startup::run(&compiled)?;
    let (resolve, world) = component::world(context.scratch, &roles, HINT)?;
    let mut module = match fresh_input {
        None => module::finish(&compiled, &roles, Some(&snapshot))?,
        Some(input) => {
            writeln!(
                io::stderr(),
                "warning: the plugin reads {input} as it is initialised, so each call must \
                 initialise it again\nhint: read that inside a function, and calls will be faster"
            )?;
            module::finish(&compiled, &roles, None)?
        }
    };
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    component::encode(&module)
}
