//! Patches the interpreter's module before it is compiled, because it cannot be rebuilt from
//! source.
//!
//! The addresses and the indices of locals here are valid only for the module that `artifacts`
//! pins.

mod editor;
mod int64;

use wasm_encoder::{BlockType, Instruction::*};
use wasmtime::Result;

use editor::{Edit, Lookup};

/// Returns the edited module.
pub(super) fn apply(wasm: &[u8]) -> Result<Vec<u8>> {
    editor::apply(wasm, all)
}

/// Returns a hash of the edits, for the cache key of anything that is made from the edited module.
pub(super) fn key() -> Result<String> {
    editor::key(all)
}

fn all(lookup: Lookup) -> Result<Vec<Edit>> {
    let mut edits = int64::edits(lookup)?;
    edits.push(sqlite_seed(lookup)?);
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
