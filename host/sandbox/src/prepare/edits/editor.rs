//! Replaces sequences of instructions in the functions of a WebAssembly module, found by name.

use std::ops::Range;

use wasm_encoder::{Encode as _, Instruction};
use wasmparser::{BinaryReader, FunctionBody, Operator, OperatorsReader};
use wasmtime::{Result, ensure, error::Context as _};

use super::module::Module;

/// Instructions, in order.
pub(super) type Code = Vec<Instruction<'static>>;

/// Returns the index of the function with this name.
pub(super) type Lookup<'a> = &'a mut dyn FnMut(&str) -> Result<u32>;

/// Makes a list of edits. It needs a [`Lookup`], because a call names its function by index.
pub(super) type Edits = fn(Lookup) -> Result<Vec<Edit>>;

/// One replacement in one function. Its `Debug` form is hashed into cache keys.
#[derive(Debug)]
pub(super) struct Edit {
    pub(super) function: &'static str,
    pub(super) old: Code,
    pub(super) new: Code,
    /// How often `old` is in the function. Any other number is an error.
    pub(super) times: usize,
}

/// Returns a hash that changes whenever the edits do. It does not need the module.
pub(super) fn key(edits: Edits) -> Result<String> {
    let mut names = Vec::new();
    let edits = edits(&mut |name| {
        names.push(name.to_owned());
        Ok(names.len().try_into()?)
    })?;
    Ok(format!("{:.16}", blake3::hash(format!("{names:?} {edits:?}").as_bytes()).to_hex().as_str()))
}

/// Makes these edits, in order.
pub(super) fn apply(module: &mut Module, edits: Edits) -> Result<()> {
    for edit in edits(&mut |name| module.index(name))? {
        let body = module.body_mut(module.index(edit.function)?)?;
        *body = edit.apply(body).with_context(|| format!("cannot edit {}", edit.function))?.into();
    }
    Ok(())
}

impl Edit {
    fn apply(&self, body: &[u8]) -> Result<Vec<u8>> {
        let sites = self.sites(body)?;
        ensure!(
            sites.len() == self.times,
            "{:?} is there {} times, not {}",
            self.old,
            sites.len(),
            self.times
        );
        let mut body = body.to_vec();
        for site in sites.into_iter().rev() {
            body.splice(site, encode(&self.new));
        }
        Ok(body)
    }

    /// Finds the byte ranges at which `old` occurs.
    ///
    /// This compares instructions and not bytes, since a linker pads the numbers that it fills in.
    fn sites(&self, body: &[u8]) -> Result<Vec<Range<usize>>> {
        let old = encode(&self.old);
        let wanted = decode(OperatorsReader::new(BinaryReader::new(&old, 0)))?;
        let found = decode(FunctionBody::new(BinaryReader::new(body, 0)).get_operators_reader()?)?;
        let sites = found
            .windows(wanted.len())
            .filter(|window| window.iter().zip(&wanted).all(|(a, b)| a.operator == b.operator))
            .map(|window| window[0].bytes.start..window[window.len() - 1].bytes.end);
        Ok(sites.collect())
    }
}

struct Decoded<'a> {
    operator: Operator<'a>,
    bytes: Range<usize>,
}

fn decode(mut reader: OperatorsReader<'_>) -> Result<Vec<Decoded<'_>>> {
    let mut decoded = Vec::new();
    while !reader.eof() {
        let (operator, start) = reader.read_with_offset()?;
        decoded.push(Decoded { operator, bytes: start..reader.original_position() });
    }
    Ok(decoded)
}

fn encode(code: &[Instruction]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for instruction in code {
        instruction.encode(&mut bytes);
    }
    bytes
}

#[cfg(test)]
mod tests {
    use wasm_encoder::{
        CodeSection, ExportKind, ExportSection, Function, FunctionSection, Instruction::I32Const,
        NameMap, NameSection, TypeSection, ValType,
    };

    use super::*;

    /// A module whose one function, `answer`, returns 7.
    fn module() -> Vec<u8> {
        let mut types = TypeSection::new();
        types.ty().function([], [ValType::I32]);
        let mut body = Function::new([]);
        body.instructions().i32_const(7).end();
        let mut functions = NameMap::new();
        functions.append(0, "answer");
        let mut names = NameSection::new();
        names.functions(&functions);

        let mut module = wasm_encoder::Module::new();
        module
            .section(&types)
            .section(FunctionSection::new().function(0))
            .section(ExportSection::new().export("answer", ExportKind::Func, 0))
            .section(CodeSection::new().function(&body))
            .section(&names);
        module.finish()
    }

    fn edited(edits: Edits) -> Result<Vec<u8>> {
        let wasm = module();
        let mut module = Module::read(&wasm)?;
        apply(&mut module, edits)?;
        Ok(module.finish())
    }

    fn swap(function: &'static str, old: i32, new: i32) -> Edit {
        Edit { function, old: vec![I32Const(old)], new: vec![I32Const(new)], times: 1 }
    }

    #[test]
    fn edits_are_made_in_order_and_may_change_a_functions_length() -> Result<()> {
        let wasm = edited(|_| Ok(vec![swap("answer", 7, 8), swap("answer", 8, 70_000)]))?;
        let mut store = wasmtime::Store::<()>::default();
        let module = wasmtime::Module::new(store.engine(), wasm)?;
        let instance = wasmtime::Instance::new(&mut store, &module, &[])?;
        let answer = instance.get_typed_func::<(), i32>(&mut store, "answer")?;
        assert_eq!(answer.call(&mut store, ())?, 70_000);
        Ok(())
    }

    #[test]
    fn a_missing_site_or_function_is_an_error() {
        let error = |edits| format!("{:#}", edited(edits).expect_err("it is missing"));
        assert_eq!(
            error(|_| Ok(vec![swap("answer", 6, 8)])),
            "cannot edit answer: [I32Const(6)] is there 0 times, not 1"
        );
        assert_eq!(error(|_| Ok(vec![swap("other", 7, 8)])), "there is no function other");
    }

    #[test]
    fn the_key_follows_the_instructions_and_the_functions_that_are_called() -> Result<()> {
        let lists: [Edits; 4] = [
            |_| Ok(vec![swap("answer", 7, 8)]),
            |_| Ok(vec![swap("answer", 7, 9)]),
            |lookup| lookup("one").map(|_| Vec::new()),
            |lookup| lookup("two").map(|_| Vec::new()),
        ];
        let keys: std::collections::HashSet<_> =
            lists.into_iter().map(key).collect::<Result<_>>()?;
        assert_eq!(keys.len(), lists.len());
        Ok(())
    }
}
