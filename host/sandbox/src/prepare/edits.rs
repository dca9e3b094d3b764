//! Patches the interpreter's module before it is compiled, because it cannot be rebuilt from
//! source.
//!
//! The addresses and the indices of locals here are valid only for the module that `artifacts`
//! pins.

mod editor;
mod int64;
mod linker;
mod module;
mod stack;

use wasm_encoder::{BlockType, Instruction::*};
use wasmtime::Result;

pub(super) use linker::Extension;

use super::wheels;
use crate::process::FORGET_FOLDERS;
use editor::{Edit, Lookup};
use module::Module;

/// Raise this when [`apply`] writes something else, unless the change is in one of the [`Edit`]s,
/// which the cache key follows by itself.
const REVISION: u32 = 2;

/// Returns the edited module, with the extensions linked in.
pub(super) fn apply(wasm: &[u8], extensions: &[Extension]) -> Result<Vec<u8>> {
    let mut python = Module::read(wasm)?;
    editor::apply(&mut python, all)?;
    stack::raise_limits(&mut python)?;
    linker::link(&mut python, extensions)?;
    python.export(FORGET_FOLDERS)?;
    Ok(python.finish())
}

/// Returns a hash of the edits, for the cache key of anything that is made from the edited module.
pub(super) fn key() -> Result<String> {
    let inputs = format!("{REVISION} {} {}", editor::key(all)?, wheels::native_key());
    Ok(format!("{:.16}", blake3::hash(inputs.as_bytes()).to_hex().as_str()))
}

fn all(lookup: Lookup) -> Result<Vec<Edit>> {
    let mut edits = int64::edits(lookup)?;
    edits.push(sqlite_seed(lookup)?);
    edits.push(stack::count_deallocations());
    Ok(edits)
}

/// With no `/dev/urandom`, SQLite seeds `random()` and `randomblob()` with the time in seconds.
fn sqlite_seed(lookup: Lookup) -> Result<Edit> {
    const LENGTH: u32 = 1;
    const BUFFER: u32 = 2;
    Ok(Edit {
        function: "unixRandomness",
        // At this point the function has put the time in the buffer, and sets the length to return.
        old: vec![I32Const(12), LocalSet(LENGTH)],
        new: vec![
            LocalGet(BUFFER),
            LocalGet(LENGTH),
            Call(lookup("__getentropy")?),
            If(BlockType::Empty),
            Unreachable,
            End,
        ],
        times: 1,
    })
}
