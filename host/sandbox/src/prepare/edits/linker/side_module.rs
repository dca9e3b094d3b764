//! Appends the code and data of an Emscripten side module to another module.
//!
//! The format is in the WebAssembly tool conventions, under "Dynamic Linking".

use std::{collections::HashMap, convert::Infallible};

use wasm_encoder::{
    Function, Instruction,
    reencode::{self, Reencode},
};
use wasmparser::{
    Dylink0Subsection, Export, ExternalKind, FunctionBody, Import, KnownCustom, MemInfo, Operator,
    Parser, Payload, TypeRef, TypeSectionReader,
};
use wasmtime::{Result, bail, ensure, error::Context as _};

use super::symbols;
use crate::prepare::edits::{
    module::{self, Module},
    stack::STACK_POINTER,
};

/// The parts of a side module. Its indices are still its own.
#[derive(Default)]
pub(super) struct SideModule<'a> {
    memory: Option<MemInfo>,
    types: Option<TypeSectionReader<'a>>,
    imports: Vec<Import<'a>>,
    function_types: Vec<u32>,
    /// Each of its own globals is the offset of an exported variable in its data.
    globals: Vec<u32>,
    exports: HashMap<&'a str, Export<'a>>,
    start: Option<u32>,
    table: Vec<u32>,
    bodies: Vec<FunctionBody<'a>>,
    data: Vec<&'a [u8]>,
}

/// The functions that start an appended module.
pub(super) struct EntryPoints {
    /// These relocate its data and run its constructors. Each must be called once, in order.
    pub(super) loading: Vec<u32>,
    pub(super) py_init: u32,
}

/// Where a side module's items are in the module that it was appended to.
struct Layout {
    first_type: u32,
    functions: Vec<u32>,
    memory_base: u32,
    table_base: u32,
    globals: Vec<Global>,
}

#[derive(Clone, Copy)]
enum Global {
    StackPointer,
    /// An address that a loader would supply at run time, and that is known here.
    Constant(u32),
}

impl<'a> SideModule<'a> {
    pub(super) fn read(wasm: &'a [u8]) -> Result<Self> {
        let mut side = Self::default();
        for payload in Parser::new(0).parse_all(wasm) {
            side.read_payload(payload?)?;
        }
        Ok(side)
    }

    fn read_payload(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::CustomSection(section) => {
                if let KnownCustom::Dylink0(subsections) = section.as_known() {
                    for subsection in subsections {
                        if let Dylink0Subsection::MemInfo(memory) = subsection? {
                            self.memory = Some(memory);
                        }
                    }
                }
            }
            Payload::TypeSection(types) => self.types = Some(types),
            Payload::ImportSection(imports) => {
                self.imports = imports.into_imports().collect::<Result<_, _>>()?;
            }
            Payload::FunctionSection(types) => {
                self.function_types = types.into_iter().collect::<Result<_, _>>()?;
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    self.globals.push(module::constant(&global?.init_expr)?);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    self.exports.insert(export.name, export);
                }
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(elements) => self.table = module::table_functions(elements)?,
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::DataSection(segments) => {
                for segment in segments {
                    self.data.push(segment?.data);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// `name` is the last part of the extension's name, which its `PyInit_` function has too.
    pub(super) fn append_to(&self, main: &mut Module, name: &str) -> Result<EntryPoints> {
        let mut layout = self.lay_out(main)?;
        let types = self.types.clone().context("it has no types")?;
        layout.parse_type_section(&mut main.types, types)?;
        ensure!(self.data.len() == 1, "its data is not in one segment");
        main.write(layout.memory_base, self.data[0])?;
        for (type_index, body) in self.function_types.iter().zip(&self.bodies) {
            main.add_function(layout.first_type + type_index, layout.translate(body)?);
        }

        let exported = |name: &str| {
            let export = self.exports.get(name).with_context(|| format!("it has no {name}"))?;
            layout.function(export.index)
        };
        let mut loading = Vec::new();
        if let Some(start) = self.start {
            loading.push(layout.function(start)?);
        }
        loading.push(exported("__wasm_apply_data_relocs")?);
        loading.push(exported("__wasm_call_ctors")?);
        Ok(EntryPoints { loading, py_init: exported(&format!("PyInit_{name}"))? })
    }

    /// Reserves room in `main`'s memory and table, and resolves the imports.
    fn lay_out(&self, main: &mut Module) -> Result<Layout> {
        let memory = self.memory.as_ref().context("it is not a side module")?;
        let mut functions = Vec::new();
        for import in &self.imports {
            if matches!(import.ty, TypeRef::Func(_)) {
                functions.push(main.index(import.name)?);
            }
        }
        functions.extend((main.next_function()..).take(self.bodies.len()));

        let table = self.table.iter().map(|function| functions[*function as usize]);
        let mut layout = Layout {
            first_type: main.types.len(),
            memory_base: main
                .allocate(memory.memory_size as usize, 1 << memory.memory_alignment)?,
            table_base: main.extend_table(table)?,
            functions,
            globals: Vec::new(),
        };
        for import in &self.imports {
            if matches!(import.ty, TypeRef::Global(_)) {
                let global = self.resolve_global(import, &layout, main)?;
                layout.globals.push(global);
            }
        }
        layout.globals.extend(self.globals.iter().copied().map(Global::Constant));
        Ok(layout)
    }

    /// `GOT.mem` imports the address of a variable, and `GOT.func` a pointer to a function. Either
    /// may be the side module's own.
    fn resolve_global(
        &self,
        import: &Import,
        layout: &Layout,
        main: &mut Module,
    ) -> Result<Global> {
        let own = self.exports.get(import.name);
        let address = match (import.module, import.name, own) {
            ("env", "__stack_pointer", _) => return Ok(Global::StackPointer),
            ("env", "__memory_base", _) => layout.memory_base,
            ("env", "__table_base", _) => layout.table_base,
            ("GOT.mem", _, Some(export)) => layout.memory_base + self.variable_offset(export)?,
            ("GOT.mem", name, None) => symbols::variable(name)?,
            ("GOT.func", _, Some(export)) => main.pointer_to(layout.function(export.index)?)?,
            ("GOT.func", name, None) => main.pointer_to(main.index(name)?)?,
            (module, name, _) => bail!("it imports the global {module}.{name}"),
        };
        Ok(Global::Constant(address))
    }

    fn variable_offset(&self, export: &Export) -> Result<u32> {
        ensure!(export.kind == ExternalKind::Global, "{} is not a variable", export.name);
        let imported = self.imports.iter().filter(|import| matches!(import.ty, TypeRef::Global(_)));
        let position = (export.index as usize).checked_sub(imported.count());
        let offset = position.and_then(|position| self.globals.get(position));
        offset.copied().with_context(|| format!("{} has no offset", export.name))
    }
}

impl Layout {
    fn function(&self, index: u32) -> Result<u32> {
        self.functions.get(index as usize).copied().context("a function is missing")
    }

    fn global(&self, index: u32) -> Result<Global> {
        self.globals.get(index as usize).copied().context("a global is missing")
    }

    /// Rewrites a function with the new indices.
    ///
    /// Wasmtime lacks the older form of exceptions that Emscripten uses, so each `try` becomes a
    /// plain block with no handlers. Rust uses them only to unwind from a panic, which therefore
    /// ends the script.
    fn translate(&mut self, body: &FunctionBody) -> Result<Function> {
        let mut function = self.new_function_with_parsed_locals(body)?;
        let mut operators = body.get_operators_reader()?;
        while !operators.eof() {
            let instruction = match operators.read()? {
                Operator::Try { blockty } => Instruction::Block(self.block_type(blockty)?),
                Operator::Catch { .. } | Operator::CatchAll => {
                    skip_to_end_of_block(&mut operators)?;
                    Instruction::End
                }
                Operator::Delegate { .. } => Instruction::End,
                Operator::Throw { .. } => Instruction::Unreachable,
                Operator::GlobalGet { global_index } => match self.global(global_index)? {
                    Global::StackPointer => Instruction::GlobalGet(STACK_POINTER),
                    Global::Constant(value) => Instruction::I32Const(value.cast_signed()),
                },
                Operator::GlobalSet { global_index } => match self.global(global_index)? {
                    Global::StackPointer => Instruction::GlobalSet(STACK_POINTER),
                    Global::Constant(_) => bail!("it changes the global {global_index}"),
                },
                other => self.instruction(other)?,
            };
            function.instruction(&instruction);
        }
        Ok(function)
    }
}

impl Reencode for Layout {
    type Error = Infallible;

    fn type_index(&mut self, index: u32) -> Result<u32, reencode::Error> {
        Ok(self.first_type + index)
    }

    fn function_index(&mut self, index: u32) -> Result<u32, reencode::Error> {
        Ok(self.functions[index as usize])
    }
}

fn skip_to_end_of_block(operators: &mut wasmparser::OperatorsReader) -> Result<()> {
    let mut depth = 1;
    while depth > 0 {
        match operators.read()? {
            Operator::Block { .. }
            | Operator::Loop { .. }
            | Operator::If { .. }
            | Operator::Try { .. } => depth += 1,
            Operator::End | Operator::Delegate { .. } => depth -= 1,
            _ => {}
        }
    }
    Ok(())
}
