//! Finds the source lines of a component's instructions, in its DWARF.
//!
//! The DWARF comes from the guest, and a crafted one can exhaust its reader's stack or time. So it is
//! read in a [`child`] process, and only after a trap.

use std::{collections::HashMap, io, ops::Range, sync::Arc, time::Duration};

use addr2line::gimli::{self, Dwarf, EndianSlice, LittleEndian, SectionId};
use serde::{Deserialize, Serialize};
use wasmparser::{Parser, Payload};

use super::child::{self, Job};

const TIME_LIMIT: Duration = Duration::from_secs(20);
/// The most calls that are reported for one instruction.
const INLINING_LIMIT: usize = 64;

/// A component that has line tables. Clones share its bytes.
#[derive(Clone)]
pub struct SourceLines(Arc<[u8]>);

/// A place in a component's source.
#[derive(Debug, Serialize, Deserialize)]
pub struct SourceLine {
    /// The function's name, which may be mangled.
    pub function: String,
    /// The file's path, as the compiler saw it.
    pub file: String,
    /// The folder in which the compiler ran.
    pub build_folder: String,
    /// The line, counted from 1.
    pub line: u32,
}

/// What DWARF needs of one core module in a component.
#[derive(Default)]
struct Module<'a> {
    /// Where its code section is in the component. DWARF's addresses count from its start.
    code: Range<usize>,
    custom_sections: HashMap<&'a str, &'a [u8]>,
}

impl SourceLines {
    /// Returns `None` if the component has no line tables.
    pub fn new(wasm: &[u8]) -> Option<Self> {
        let has_lines = |module: &Module| module.custom_sections.contains_key(".debug_line");
        modules(wasm).iter().any(has_lines).then(|| Self(wasm.into()))
    }

    /// Returns the lines of the instructions at these offsets in the component. An instruction has a
    /// line for each call that was inlined around it, starting with the innermost.
    ///
    /// # Errors
    ///
    /// If the DWARF cannot be read in time.
    pub async fn find(&self, offsets: &[usize]) -> io::Result<Vec<SourceLine>> {
        let request = [&serde_json::to_vec(offsets)?, &self.0[..]].concat();
        let output = tokio::time::timeout(TIME_LIMIT, child::run(Job::FindLines, &request)).await?;
        Ok(serde_json::from_slice(&output.map_err(io::Error::other)?)?)
    }
}

/// The child's side of [`SourceLines::find`].
pub(super) fn serve(request: &[u8]) -> wasmtime::Result<Vec<u8>> {
    let mut json = serde_json::Deserializer::from_slice(request).into_iter::<Vec<usize>>();
    let offsets = json.next().transpose()?.unwrap_or_default();
    let mut contexts = Vec::new();
    for module in modules(&request[json.byte_offset()..]) {
        let section = |id: SectionId| {
            let data = module.custom_sections.get(id.name()).copied().unwrap_or_default();
            gimli::Result::Ok(EndianSlice::new(data, LittleEndian))
        };
        let context = addr2line::Context::from_dwarf(Dwarf::load(section)?)?;
        contexts.push((module.code, context));
    }

    let mut lines = Vec::new();
    for offset in offsets {
        if let Some((code, context)) = contexts.iter().find(|(code, _)| code.contains(&offset)) {
            lines.extend(lines_at(context, (offset - code.start) as u64)?);
        }
    }
    Ok(serde_json::to_vec(&lines)?)
}

fn lines_at(
    context: &addr2line::Context<EndianSlice<LittleEndian>>,
    address: u64,
) -> gimli::Result<Vec<SourceLine>> {
    let unit = context.find_dwarf_and_unit(address).skip_all_loads();
    let build_folder = unit.and_then(|unit| unit.comp_dir).map(|folder| folder.to_string_lossy());
    let mut frames = context.find_frames(address).skip_all_loads()?;
    let mut lines = Vec::new();
    while lines.len() < INLINING_LIMIT
        && let Some(frame) = frames.next()?
    {
        if let Some(function) = frame.function
            && let Some(addr2line::Location { file: Some(file), line, .. }) = frame.location
        {
            lines.push(SourceLine {
                function: function.raw_name()?.into(),
                file: file.into(),
                build_folder: build_folder.as_deref().unwrap_or_default().into(),
                line: line.unwrap_or_default(),
            });
        }
    }
    Ok(lines)
}

fn modules(wasm: &[u8]) -> Vec<Module<'_>> {
    let mut modules = Vec::<Module>::new();
    for payload in Parser::new(0).parse_all(wasm).map_while(Result::ok) {
        match (payload, modules.last_mut()) {
            (Payload::ModuleSection { .. }, _) => modules.push(Module::default()),
            (Payload::CodeSectionStart { range, .. }, Some(module)) => module.code = range,
            (Payload::CustomSection(section), Some(module)) => {
                module.custom_sections.insert(section.name(), section.data());
            }
            _ => {}
        }
    }
    modules
}
