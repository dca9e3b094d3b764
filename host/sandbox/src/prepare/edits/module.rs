//! A WebAssembly module, taken apart so that it can be changed and extended.

use std::{borrow::Cow, collections::HashMap};

use wasm_encoder::{
    CodeSection, ConstExpr, DataSection, ElementSection, Elements, ExportKind, ExportSection,
    Function, FunctionSection, MemorySection, MemoryType, RawSection, RefType, SectionId,
    TableSection, TableType, TypeSection, ValType,
    reencode::{Reencode as _, RoundtripReencoder},
};
use wasmparser::{
    DataKind, ElementItems, ElementSectionReader, KnownCustom, Name, Operator, Parser, Payload,
    TypeRef,
};
use wasmtime::{Result, bail, ensure, error::Context as _};

const PAGE_SIZE: usize = 1 << 16;
/// The table's first slot stays empty, because it is C's null function pointer.
const FIRST_SLOT: u32 = 1;

/// A module as a C linker writes it, with one memory and one table of functions.
#[derive(Default)]
pub(super) struct Module<'a> {
    /// Every section as it was read. Those that the fields below stand for are written anew.
    sections: Vec<RawSection<'a>>,
    pub(super) types: TypeSection,
    function_types: FunctionSection,
    exports: ExportSection,
    /// Imported functions have the first indices, and no bodies.
    imported_functions: u32,
    bodies: Vec<Cow<'a, [u8]>>,
    indices: HashMap<&'a str, u32>,
    /// The function in each slot of the table, from [`FIRST_SLOT`] on.
    table: Vec<u32>,
    /// The initial contents of the whole memory.
    memory: Vec<u8>,
}

impl<'a> Module<'a> {
    pub(super) fn read(wasm: &'a [u8]) -> Result<Self> {
        let mut module = Self::default();
        for payload in Parser::new(0).parse_all(wasm) {
            let payload = payload?;
            if let Some((id, range)) = payload.as_section() {
                let data = wasm.get(range).context("the module is cut short")?;
                module.sections.push(RawSection { id, data });
            }
            module.read_payload(payload)?;
        }
        Ok(module)
    }

    fn read_payload(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::TypeSection(types) => {
                RoundtripReencoder.parse_type_section(&mut self.types, types)?;
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.imported_functions += u32::from(matches!(import?.ty, TypeRef::Func(_)));
                }
            }
            Payload::FunctionSection(types) => {
                RoundtripReencoder.parse_function_section(&mut self.function_types, types)?;
            }
            Payload::MemorySection(memories) => {
                for memory in memories {
                    self.memory = vec![0; usize::try_from(memory?.initial)? * PAGE_SIZE];
                }
            }
            Payload::ExportSection(exports) => {
                RoundtripReencoder.parse_export_section(&mut self.exports, exports)?;
            }
            Payload::ElementSection(elements) => self.table = table_functions(elements)?,
            Payload::CodeSectionEntry(body) => self.bodies.push(body.as_bytes().into()),
            Payload::DataSection(segments) => {
                for segment in segments {
                    let segment = segment?;
                    match segment.kind {
                        DataKind::Active { offset_expr, .. } => {
                            self.write(constant(&offset_expr)?, segment.data)?;
                        }
                        DataKind::Passive => ensure!(segment.data.is_empty(), "data is passive"),
                    }
                }
            }
            Payload::CustomSection(section) => self.read_names(section.as_known())?,
            _ => {}
        }
        Ok(())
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

    /// Returns the index of the function with this name.
    pub(super) fn index(&self, name: &str) -> Result<u32> {
        self.indices.get(name).copied().with_context(|| format!("there is no function {name}"))
    }

    /// Makes a name stand for this function from now on. Existing calls do not change.
    pub(super) fn set_name(&mut self, name: &'a str, function: u32) {
        self.indices.insert(name, function);
    }

    /// Exports the function with this name.
    pub(super) fn export(&mut self, name: &str) -> Result<()> {
        self.exports.export(name, ExportKind::Func, self.index(name)?);
        Ok(())
    }

    pub(super) fn body_mut(&mut self, index: u32) -> Result<&mut Cow<'a, [u8]>> {
        let position = index.checked_sub(self.imported_functions);
        let body = position.and_then(|position| self.bodies.get_mut(position as usize));
        body.with_context(|| format!("the function {index} has no body"))
    }

    /// The index that the next added function will have.
    pub(super) fn next_function(&self) -> u32 {
        self.imported_functions + self.function_types.len()
    }

    /// Returns the new function's index.
    pub(super) fn add_function(&mut self, type_index: u32, function: Function) -> u32 {
        let index = self.next_function();
        self.function_types.function(type_index);
        self.bodies.push(function.into_raw_body().into());
        index
    }

    /// Adds the type of a function that takes this many `i32`s and returns one.
    pub(super) fn add_i32_function_type(&mut self, parameters: usize) -> u32 {
        let index = self.types.len();
        self.types.ty().function(vec![ValType::I32; parameters], [ValType::I32]);
        index
    }

    /// Puts these functions in new slots of the table, in order, and returns the first slot.
    pub(super) fn extend_table(&mut self, functions: impl Iterator<Item = u32>) -> Result<u32> {
        let first = FIRST_SLOT + u32::try_from(self.table.len())?;
        self.table.extend(functions);
        Ok(first)
    }

    /// Returns a C pointer to this function. An existing slot is reused, because C code compares
    /// such pointers.
    pub(super) fn pointer_to(&mut self, function: u32) -> Result<u32> {
        match self.table.iter().position(|found| *found == function) {
            Some(position) => Ok(FIRST_SLOT + u32::try_from(position)?),
            None => self.extend_table([function].into_iter()),
        }
    }

    /// Adds zeroed bytes to the end of the memory, and returns their address.
    ///
    /// `malloc` never hands them out, because it takes new memory only by growing it.
    pub(super) fn allocate(&mut self, size: usize, alignment: usize) -> Result<u32> {
        let address = self.memory.len().next_multiple_of(alignment);
        self.memory.resize(address + size, 0);
        Ok(address.try_into()?)
    }

    pub(super) fn write(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        let start = address as usize;
        let target = self.memory.get_mut(start..start + bytes.len());
        target.context("data is outside the memory")?.copy_from_slice(bytes);
        Ok(())
    }

    pub(super) fn write_u32(&mut self, address: u32, value: u32) -> Result<()> {
        self.write(address, &value.to_le_bytes())
    }

    pub(super) fn read_u32(&self, address: u32) -> Result<u32> {
        let bytes = self.memory.get(address as usize..).and_then(<[u8]>::first_chunk);
        Ok(u32::from_le_bytes(*bytes.context("an address is outside the memory")?))
    }

    /// Custom sections are left out, since the names in them would be kept with the compiled code.
    pub(super) fn finish(&self) -> Vec<u8> {
        let mut module = wasm_encoder::Module::new();
        for section in &self.sections {
            let is = |id: SectionId| section.id == u8::from(id);
            if is(SectionId::Type) {
                module.section(&self.types);
            } else if is(SectionId::Function) {
                module.section(&self.function_types);
            } else if is(SectionId::Table) {
                module.section(&self.table_section());
            } else if is(SectionId::Memory) {
                module.section(&self.memory_section());
            } else if is(SectionId::Export) {
                module.section(&self.exports);
            } else if is(SectionId::Element) {
                module.section(&self.element_section());
            } else if is(SectionId::Code) {
                module.section(&self.code_section());
            } else if is(SectionId::Data) {
                module.section(&self.data_section());
            } else if !is(SectionId::Custom) {
                module.section(section);
            }
        }
        module.finish()
    }

    fn table_section(&self) -> TableSection {
        let size = u64::from(FIRST_SLOT) + self.table.len() as u64;
        let mut section = TableSection::new();
        section.table(TableType {
            element_type: RefType::FUNCREF,
            table64: false,
            minimum: size,
            maximum: Some(size),
            shared: false,
        });
        section
    }

    fn memory_section(&self) -> MemorySection {
        let mut section = MemorySection::new();
        section.memory(MemoryType {
            minimum: self.memory.len().div_ceil(PAGE_SIZE) as u64,
            maximum: None,
            memory64: false,
            shared: false,
            page_size_log2: None,
        });
        section
    }

    fn element_section(&self) -> ElementSection {
        let offset = ConstExpr::i32_const(FIRST_SLOT.cast_signed());
        let mut section = ElementSection::new();
        section.active(None, &offset, Elements::Functions(Cow::Borrowed(&self.table)));
        section
    }

    fn code_section(&self) -> CodeSection {
        let mut section = CodeSection::new();
        for body in &self.bodies {
            section.raw(body);
        }
        section
    }

    /// One segment holds all the data. The zeros before it are the C stack, and are left out.
    fn data_section(&self) -> DataSection {
        let start = self.memory.iter().position(|byte| *byte != 0).unwrap_or_default();
        let offset = ConstExpr::i32_const(start as i32);
        let mut section = DataSection::new();
        section.active(0, &offset, self.memory[start..].iter().copied());
        section
    }
}

/// Lists the functions that an element section puts in the table, which a linker fills in order.
pub(super) fn table_functions(elements: ElementSectionReader) -> Result<Vec<u32>> {
    let mut table = Vec::new();
    for element in elements {
        let ElementItems::Functions(functions) = element?.items else {
            bail!("the table is filled by expressions");
        };
        for function in functions {
            table.push(function?);
        }
    }
    Ok(table)
}

/// Reads an expression that is one `i32.const`.
pub(super) fn constant(expression: &wasmparser::ConstExpr) -> Result<u32> {
    match expression.get_operators_reader().read()? {
        Operator::I32Const { value } => Ok(value.cast_unsigned()),
        other => bail!("{other:?} is not a constant"),
    }
}
