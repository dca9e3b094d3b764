//! Links compiled extension modules, such as pydantic's core, into the interpreter.
//!
//! Their makers publish them as Emscripten side modules, which are meant to be loaded at run time.
//! Linking them once, before the interpreter is compiled, makes them cost a script nothing.

mod side_module;
mod symbols;

use wasm_encoder::{BlockType, Function, MemArg};
use wasmtime::{Result, error::Context as _};

use super::module::Module;
use side_module::{EntryPoints, SideModule};

/// The address of CPython's pointer to its list of built-in modules, `_PyRuntime.imports.inittab`.
const BUILT_IN_MODULES: u32 = 26_153_868;

/// A compiled extension module.
pub(in crate::prepare) struct Extension {
    /// The name by which Python imports it, such as `rpds.rpds`.
    pub(in crate::prepare) name: &'static str,
    pub(in crate::prepare) wasm: Vec<u8>,
}

/// An item of CPython's list of built-in modules. Both fields are C pointers.
struct BuiltInModule {
    name: u32,
    initialiser: u32,
}

/// Adds the extensions to the interpreter, which then imports them as built-in modules.
pub(super) fn link(python: &mut Module, extensions: &[Extension]) -> Result<()> {
    symbols::add_missing_functions(python)?;
    let mut modules = read_built_in_modules(python)?;
    for extension in extensions {
        let linked = link_one(python, extension);
        modules.push(linked.with_context(|| format!("cannot link {}", extension.name))?);
    }
    write_built_in_modules(python, &modules)
}

fn link_one(python: &mut Module, extension: &Extension) -> Result<BuiltInModule> {
    let short_name = extension.name.rsplit('.').next().unwrap_or_default();
    let entry_points = SideModule::read(&extension.wasm)?.append_to(python, short_name)?;
    let initialiser = add_initialiser(python, &entry_points)?;

    // The allocation is zeroed, so its last byte ends the C string.
    let name = python.allocate(extension.name.len() + 1, 1)?;
    python.write(name, extension.name.as_bytes())?;
    Ok(BuiltInModule { name, initialiser: python.pointer_to(initialiser)? })
}

/// Adds a function that does what a loader would do, the first time only, and then calls the
/// extension's `PyInit_` function.
fn add_initialiser(python: &mut Module, entry_points: &EntryPoints) -> Result<u32> {
    let is_loaded = MemArg { offset: python.allocate(1, 1)?.into(), align: 0, memory_index: 0 };
    let mut function = Function::new([]);
    let mut code = function.instructions();
    code.i32_const(0).i32_load8_u(is_loaded).i32_eqz().if_(BlockType::Empty);
    code.i32_const(0).i32_const(1).i32_store8(is_loaded);
    for step in &entry_points.loading {
        code.call(*step);
    }
    code.end().call(entry_points.py_init).end();
    let type_index = python.add_i32_function_type(0);
    Ok(python.add_function(type_index, function))
}

fn read_built_in_modules(python: &Module) -> Result<Vec<BuiltInModule>> {
    let mut modules = Vec::new();
    let mut address = python.read_u32(BUILT_IN_MODULES)?;
    while let name @ 1.. = python.read_u32(address)? {
        modules.push(BuiltInModule { name, initialiser: python.read_u32(address + 4)? });
        address += 8;
    }
    Ok(modules)
}

fn write_built_in_modules(python: &mut Module, modules: &[BuiltInModule]) -> Result<()> {
    // One more item, of zeros, ends the list.
    let list = python.allocate(8 * (modules.len() + 1), 4)?;
    for (module, address) in modules.iter().zip((list..).step_by(8)) {
        python.write_u32(address, module.name)?;
        python.write_u32(address + 4, module.initialiser)?;
    }
    python.write_u32(BUILT_IN_MODULES, list)
}
