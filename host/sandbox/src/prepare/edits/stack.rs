//! Lets C code recurse deeply, and makes recursion that is too deep raise `RecursionError`.
//!
//! There are two stacks. CPython watches the one in the guest's memory, where C keeps its arrays.
//! Calls themselves use wasmtime's, and overflowing that one is a crash.

use wasm_encoder::Instruction::*;
use wasmtime::{Result, ensure};

use super::{editor::Edit, module::Module};

/// The index of the global that points into the stack in the guest's memory.
pub(super) const STACK_POINTER: u32 = 0;

/// The addresses of the main thread's `c_stack_top`, `c_stack_soft_limit` and `c_stack_hard_limit`.
const TOP: u32 = 26_334_064;
const SOFT_LIMIT: u32 = TOP + 4;
const HARD_LIMIT: u32 = TOP + 8;

/// How much of its stack CPython may use. It would otherwise guess 112 KiB.
///
/// Some calls, such as `json.loads`, take up to 32 times as much of wasmtime's stack.
const USABLE: u32 = (folkmoot_wasm::STACK_SIZE / 32) as u32;
/// The room that CPython has, past the soft limit, to raise the error.
const MARGIN: u32 = 64 << 10;

pub(super) fn raise_limits(python: &mut Module) -> Result<()> {
    let top = python.read_u32(TOP)?;
    ensure!(top > USABLE + MARGIN, "the stack is smaller than expected");
    python.write_u32(SOFT_LIMIT, top - USABLE)?;
    python.write_u32(HARD_LIMIT, top - USABLE - MARGIN)
}

/// CPython puts off freeing deeply nested objects when its stack is nearly full. Freeing a list
/// takes none of that stack, so it would overflow wasmtime's first. This makes each level take some.
pub(super) fn count_deallocations() -> Edit {
    const FRAME_SIZE: i32 = 64;
    let move_pointer =
        |bytes| [GlobalGet(STACK_POINTER), I32Const(bytes), I32Add, GlobalSet(STACK_POINTER)];
    // This is the call of the type's `tp_dealloc`.
    let call = [LocalGet(0), LocalGet(4), CallIndirect { type_index: 6, table_index: 0 }];
    Edit {
        function: "_Py_Dealloc",
        old: call.to_vec(),
        new: [&move_pointer(-FRAME_SIZE)[..], &call, &move_pointer(FRAME_SIZE)].concat(),
        times: 2,
    }
}
