//! Replaces sequences of instructions in the functions of a WebAssembly module, found by name.

use std::{collections::HashMap, ops::Range};

use wasm_encoder::{CodeSection, Encode as _, Instruction, Module, RawSection};
use wasmparser::{
    BinaryReader, FunctionBody, KnownCustom, Name, Operator, OperatorsReader, Parser, Payload,
    TypeRef,
};
use wasmtime::{Result, ensure, error::Context as _};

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

/// Returns the module with these edits made.
pub(super) fn apply(wasm: &[u8], edits: Edits) -> Result<Vec<u8>> {
    let parts = Parts::read(wasm)?;
    let mut edited = HashMap::<u32, Vec<u8>>::new();
    for edit in edits(&mut |name| parts.index(name))? {
        let index = parts.index(edit.function)?;
        let body = match edited.get(&index) {
            Some(body) => body,
            None => parts.body(index)?,
        };
        let body = edit.apply(body).with_context(|| format!("cannot edit {}", edit.function))?;
        edited.insert(index, body);
    }

    let mut code = CodeSection::new();
    for (index, body) in (parts.imported_functions..).zip(&parts.bodies) {
        code.raw(edited.get(&index).map_or(*body, Vec::as_slice));
    }
    let mut module = Module::new();
    for section in &parts.sections {
        if section.id == u8::from(wasm_encoder::SectionId::Code) {
            module.section(&code);
        } else {
            module.section(section);
        }
    }
    Ok(module.finish())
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

/// A module, taken apart as far as an edit needs.
#[derive(Default)]
struct Parts<'a> {
    sections: Vec<RawSection<'a>>,
    /// Imported functions have the first indices, and no bodies.
    imported_functions: u32,
    bodies: Vec<&'a [u8]>,
    indices: HashMap<&'a str, u32>,
}

impl<'a> Parts<'a> {
    fn read(wasm: &'a [u8]) -> Result<Self> {
        let mut parts = Self::default();
        for payload in Parser::new(0).parse_all(wasm) {
            let payload = payload?;
            if let Some((id, range)) = payload.as_section() {
                let data = wasm.get(range).context("the module is cut short")?;
                parts.sections.push(RawSection { id, data });
            }
            match payload {
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        parts.imported_functions +=
                            u32::from(matches!(import?.ty, TypeRef::Func(_)));
                    }
                }
                Payload::CodeSectionEntry(body) => parts.bodies.push(body.as_bytes()),
                Payload::CustomSection(section) => parts.read_names(section.as_known())?,
                _ => {}
            }
        }
        Ok(parts)
    }

    fn read_names(&mut self, section: KnownCustom<'a>) -> Result<()> {
        let KnownCustom::Name(subsections) = section else { return Ok(()) };
        for subsection in subsections {
            if let Name::Function(names) = subsection? {
                for naming in names {
                    let naming = naming?;
                    self.indices.insert(naming.name, naming.index);
                }
            }
        }
        Ok(())
    }

    fn index(&self, name: &str) -> Result<u32> {
        self.indices.get(name).copied().with_context(|| format!("there is no function {name}"))
    }

    fn body(&self, index: u32) -> Result<&'a [u8]> {
        let position = index.checked_sub(self.imported_functions);
        let body = position.and_then(|position| self.bodies.get(position as usize));
        body.copied().with_context(|| format!("the function {index} has no body"))
    }
}

#[cfg(test)]
mod tests {
    use wasm_encoder::{
        ExportKind, ExportSection, Function, FunctionSection, Instruction::I32Const, NameMap,
        NameSection, TypeSection, ValType,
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

        let mut module = Module::new();
        module
            .section(&types)
            .section(FunctionSection::new().function(0))
            .section(ExportSection::new().export("answer", ExportKind::Func, 0))
            .section(CodeSection::new().function(&body))
            .section(&names);
        module.finish()
    }

    fn swap(function: &'static str, old: i32, new: i32) -> Edit {
        Edit { function, old: vec![I32Const(old)], new: vec![I32Const(new)], times: 1 }
    }

    #[test]
    fn edits_are_made_in_order_and_may_change_a_functions_length() -> Result<()> {
        let wasm = apply(&module(), |_| Ok(vec![swap("answer", 7, 8), swap("answer", 8, 70_000)]))?;
        let mut store = wasmtime::Store::<()>::default();
        let module = wasmtime::Module::new(store.engine(), wasm)?;
        let instance = wasmtime::Instance::new(&mut store, &module, &[])?;
        let answer = instance.get_typed_func::<(), i32>(&mut store, "answer")?;
        assert_eq!(answer.call(&mut store, ())?, 70_000);
        Ok(())
    }

    #[test]
    fn a_missing_site_or_function_is_an_error() {
        let error = |edits| format!("{:#}", apply(&module(), edits).expect_err("it is missing"));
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
