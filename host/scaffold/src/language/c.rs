//! Builds a C plugin.
//!
//! Clang produces only a core module. The bindings and the component are made here, so that the user
//! needs to install nothing else.

mod clang;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use wasmparser::{KnownCustom, Linking, Parser, Payload, SymbolFlags, SymbolInfo};
use wit_bindgen_core::Files;

use super::BuildContext;
use crate::{
    component,
    embedded::{self, SDK_FOLDER},
    role::Role,
    world::WORLD,
};
pub(super) use clang::Clang;

pub(super) fn build(context: &BuildContext) -> Result<Vec<u8>> {
    let clang = Clang::find(context.scratch)?;
    let sdk = context.project.join(SDK_FOLDER);
    let headers = sdk.join("include");
    let bindings = context.scratch.join("bindings");

    let mut objects = clang.compile(
        &sources(context.project)?,
        &[context.project, &headers, &bindings],
        &clang.plugin_options(context.project),
        "plugin",
    )?;
    let mut defined = Vec::new();
    for object in &objects {
        defined.extend(roles_in(&fs::read(object)?)?);
    }
    let roles: Vec<_> = Role::ALL.into_iter().filter(|role| defined.contains(role)).collect();
    write_bindings(context.scratch, &roles, &bindings)?;

    let mut sdk_sources = sources(&sdk.join("src"))?;
    sdk_sources.push(bindings.join(format!("{WORLD}.c")));
    for name in ["host", "http"].into_iter().chain(roles.iter().map(|role| role.name())) {
        sdk_sources.push(sdk.join(format!("component/{name}.c")));
    }
    objects.extend(clang.compile(&sdk_sources, &[&headers, &bindings], &[], "sdk")?);
    objects.push(bindings.join(format!("{WORLD}_component_type.o")));

    component::encode(&clang.link(&objects)?)
}

/// Lists the `.c` files in a folder, except tests and hidden files.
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

/// Returns the roles whose symbols an object file defines.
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
                    SymbolInfo::Func { name: Some("fm_intercept"), flags, .. } => {
                        (Role::Hook, flags)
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

fn write_bindings(scratch: &Path, roles: &[Role], into: &Path) -> Result<()> {
    let hint = "define fm_tools, fm_select, fm_take_turn or fm_intercept, without `static`";
    let (mut resolve, world) = component::world(scratch, roles, hint)?;
    let mut files = Files::default();
    wit_bindgen_c::Opts::default().build().generate(&mut resolve, world, &mut files)?;
    files.iter().try_for_each(|(name, contents)| embedded::write(&into.join(name), contents))
}
