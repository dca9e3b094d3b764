//! Rewrites the core module that Go produced.

use std::ops::Range;

use anyhow::{Result, bail};
use wasm_encoder::{
    ConstExpr, DataCountSection, DataSection, ExportKind, ExportSection, GlobalSection,
    MemorySection, MemoryType, Module, RawSection,
};
use wasmparser::{ExportSectionReader, GlobalSectionReader, Parser, Payload};
use wasmtime::Val;

use crate::role::Role;

/// The export that runs first in each instance.
pub(super) const INITIALIZE: &str = "_initialize";
/// The export that takes its place when an instance starts from a snapshot.
const RESUME: &str = "folkmoot-resume";
const PAGE_SIZE: usize = 65536;
/// A run of zeros must fill such a block to be left out. That keeps the number of segments small.
const BLOCK_SIZE: usize = 256;

/// The state of an instance.
pub(super) struct Snapshot {
    pub(super) globals: Vec<Val>,
    pub(super) memory: Vec<u8>,
}

/// The name under which [`export_globals`] exports a global.
pub(super) fn global_name(index: usize) -> String {
    format!("global-{index}")
}

/// Exports every global, so that a snapshot can read them.
pub(super) fn export_globals(compiled: &[u8]) -> Result<Vec<u8>> {
    let mut module = Module::new();
    let mut global_count = 0;
    for payload in Parser::new(0).parse_all(compiled) {
        let payload = payload?;
        if let Payload::GlobalSection(globals) = &payload {
            global_count = globals.count();
        }
        if let Payload::ExportSection(exports) = payload {
            let mut section = rename_exports(exports, Some)?;
            for index in 0..global_count {
                section.export(&global_name(index as usize), ExportKind::Global, index);
            }
            module.section(&section);
        } else {
            copy_section(compiled, &payload, &mut module);
        }
    }
    Ok(module.finish())
}

/// Removes the exports of other roles. With a snapshot, each instance starts in that state.
pub(super) fn finish(
    compiled: &[u8],
    roles: &[Role],
    snapshot: Option<&Snapshot>,
) -> Result<Vec<u8>> {
    let data = snapshot.map(|snapshot| data_section(&snapshot.memory)).unwrap_or_default();
    let mut module = Module::new();
    for payload in Parser::new(0).parse_all(compiled) {
        match (payload?, snapshot) {
            (Payload::ExportSection(exports), _) => {
                let rename = |name| final_name(name, roles, snapshot.is_some());
                module.section(&rename_exports(exports, rename)?)
            }
            (Payload::GlobalSection(globals), Some(snapshot)) => {
                module.section(&global_section(globals, &snapshot.globals)?)
            }
            (Payload::MemorySection(_), Some(snapshot)) => {
                module.section(MemorySection::new().memory(MemoryType {
                    minimum: (snapshot.memory.len() / PAGE_SIZE) as u64,
                    maximum: None,
                    memory64: false,
                    shared: false,
                    page_size_log2: None,
                }))
            }
            (Payload::DataCountSection { .. }, Some(_)) => {
                module.section(&DataCountSection { count: data.len() })
            }
            (Payload::DataSection(_), Some(_)) => module.section(&data),
            (payload, _) => copy_section(compiled, &payload, &mut module),
        };
    }
    Ok(module.finish())
}

/// Returns the name of an export in the finished module, or `None` to remove it.
fn final_name<'a>(name: &'a str, roles: &[Role], has_snapshot: bool) -> Option<&'a str> {
    if let Some((_, interface)) = name.split_once("folkmoot:plugin/") {
        return roles.iter().any(|role| interface.starts_with(role.name())).then_some(name);
    }
    match name {
        INITIALIZE if has_snapshot => None,
        RESUME if has_snapshot => Some(INITIALIZE),
        _ if name.starts_with("folkmoot-") => None,
        _ => Some(name),
    }
}

fn rename_exports<'a>(
    exports: ExportSectionReader<'a>,
    rename: impl Fn(&'a str) -> Option<&'a str>,
) -> Result<ExportSection> {
    let mut section = ExportSection::new();
    for export in exports {
        let export = export?;
        if let Some(name) = rename(export.name) {
            section.export(name, export.kind.into(), export.index);
        }
    }
    Ok(section)
}

fn global_section(globals: GlobalSectionReader, values: &[Val]) -> Result<GlobalSection> {
    let mut section = GlobalSection::new();
    for (global, value) in globals.into_iter().zip(values) {
        let value = match *value {
            Val::I32(value) => ConstExpr::i32_const(value),
            Val::I64(value) => ConstExpr::i64_const(value),
            _ => bail!("this version of Go has a global that is not an integer"),
        };
        section.global(global?.ty.try_into()?, &value);
    }
    Ok(section)
}

fn data_section(memory: &[u8]) -> DataSection {
    let mut segments: Vec<Range<usize>> = Vec::new();
    for (index, block) in memory.chunks(BLOCK_SIZE).enumerate() {
        if block.iter().all(|&byte| byte == 0) {
            continue;
        }
        let start = index * BLOCK_SIZE;
        match segments.last_mut() {
            Some(last) if last.end == start => last.end += BLOCK_SIZE,
            _ => segments.push(start..start + BLOCK_SIZE),
        }
    }
    let mut section = DataSection::new();
    for segment in segments {
        let offset = ConstExpr::i32_const(segment.start as i32);
        section.active(0, &offset, memory[segment].iter().copied());
    }
    section
}

fn copy_section<'a>(compiled: &[u8], payload: &Payload, module: &'a mut Module) -> &'a mut Module {
    if let Some((id, range)) = payload.as_section() {
        module.section(&RawSection { id, data: &compiled[range] });
    }
    module
}
