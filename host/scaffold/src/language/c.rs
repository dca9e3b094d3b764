//! Clang makes a core module. The bindings and the component are made here, so that the user
//! installs nothing else.

mod clang;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasmparser::{KnownCustom, Linking, Parser, Payload, SymbolFlags, SymbolInfo};
use wit_bindgen_core::{Files, wit_parser::Resolve};
use wit_component::ComponentEncoder;

use super::Job;
use crate::{
    Role, embedded,
    project::SDK,
    role::{self, WORLD},
};
pub(super) use clang::Clang;

pub(super) fn build(job: &Job) -> Result<Vec<u8>> {
    let clang = Clang::find(job.scratch)?;
    let (sdk, bindings) = (job.project.join(SDK), job.scratch.join("bindings"));
    let includes = [job.project, &sdk.join("include"), &bindings];

    let mut objects = clang.compile(&sources(job.project)?, &includes, "own")?;
    let mut roles = Vec::new();
    for object in &objects {
        roles.extend(roles_in(&fs::read(object)?)?);
    }
    let roles: Vec<_> = Role::ALL.into_iter().filter(|role| roles.contains(role)).collect();
    let hint = "define fm_tools, fm_select or fm_take_turn, without `static`";
    write_bindings(&role::write_world(job.scratch, &roles, &[], hint)?, &bindings)?;

    let mut glue = sources(&sdk.join("src"))?;
    glue.extend([bindings.join(format!("{WORLD}.c")), sdk.join("component/host.c")]);
    glue.extend(roles.iter().map(|role| sdk.join(format!("component/{}.c", role.name()))));
    objects.extend(clang.compile(&glue, &includes[1..], "sdk")?);
    objects.push(bindings.join(format!("{WORLD}_component_type.o")));

    ComponentEncoder::default()
        .validate(true)
        .module(&clang.link(&objects)?)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
        .encode()
}

/// The `.c` files in a folder, less its tests.
fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut sources = Vec::new();
    for entry in folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))? {
        let name = entry?.file_name();
        let text = name.to_string_lossy();
        if text.ends_with(".c") && !text.starts_with("test_") && !text.starts_with('.') {
            sources.push(folder.join(name));
        }
    }
    sources.sort();
    Ok(sources)
}

/// The roles whose symbols an object file defines.
fn roles_in(object: &[u8]) -> Result<Vec<Role>> {
    let mut roles = Vec::new();
    for payload in Parser::new(0).parse_all(object) {
        let Payload::CustomSection(section) = payload? else { continue };
        let KnownCustom::Linking(parts) = section.as_known() else { continue };
        for part in parts {
            let Linking::SymbolTable(symbols) = part? else { continue };
            for symbol in symbols {
                let (role, flags) = match symbol? {
                    SymbolInfo::Data { name: "fm_tools", flags, .. } => (Role::Tool, flags),
                    SymbolInfo::Func { name: Some("fm_select"), flags, .. } => {
                        (Role::Selector, flags)
                    }
                    SymbolInfo::Func { name: Some("fm_take_turn"), flags, .. } => {
                        (Role::Agent, flags)
                    }
                    _ => continue,
                };
                if !flags.intersects(SymbolFlags::UNDEFINED | SymbolFlags::BINDING_LOCAL) {
                    roles.push(role);
                }
            }
        }
    }
    Ok(roles)
}

fn write_bindings(wit: &Path, into: &Path) -> Result<()> {
    let (mut resolve, mut files) = (Resolve::default(), Files::default());
    let (package, _) = resolve.push_path(wit)?;
    let world = resolve.select_world(&[package], Some(WORLD))?;
    wit_bindgen_c::Opts::default().build().generate(&mut resolve, world, &mut files)?;
    files.iter().try_for_each(|(name, contents)| embedded::write(&into.join(name), contents))
}
