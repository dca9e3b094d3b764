//! The one file that a plugin is shared as.

use std::path::Path;

use folkmoot_core::types::text::decode;
use folkmoot_sandbox::script_metadata;
use serde::{Deserialize, Serialize};
use wasmparser::{Parser, Payload};

use crate::{
    digest::Digest,
    error::{Error, Result},
    files,
    manifest::{MANIFEST_SECTION, Manifest},
};

/// A plugin's file, which has been parsed and has not been run.
#[derive(Debug)]
pub struct Artifact {
    kind: Kind,
    bytes: Vec<u8>,
    digest: Digest,
    contents: Contents,
}

/// What a plugin's file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A WebAssembly component.
    Component,
    /// A `.py` file.
    Python,
}

#[derive(Debug, Default)]
struct Contents {
    manifest: Manifest,
    packages: Vec<String>,
    imports: Vec<String>,
    exports: Vec<String>,
}

/// What PEP 723 lets a `.py` file say of itself.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ScriptMetadata {
    dependencies: Vec<String>,
    tool: ToolTables,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ToolTables {
    folkmoot: Manifest,
}

impl Kind {
    pub(crate) const ALL: [Self; 2] = [Self::Component, Self::Python];

    /// A file is a component unless its name ends in `.py`.
    pub(crate) fn of(path: impl AsRef<Path>) -> Self {
        let is_python = path.as_ref().extension().is_some_and(|extension| extension == "py");
        if is_python { Self::Python } else { Self::Component }
    }

    /// The name of the file of such a plugin.
    pub fn file_name(self, plugin: &str) -> String {
        match self {
            Self::Component => format!("{plugin}.wasm"),
            Self::Python => format!("{plugin}.py"),
        }
    }

    /// The size of the largest such file that a team loads.
    pub const fn size_limit(self) -> u64 {
        match self {
            Self::Component => 256 * bytesize::MIB,
            Self::Python => 4 * bytesize::MIB,
        }
    }
}

impl Artifact {
    /// Parses a plugin's file.
    ///
    /// # Errors
    ///
    /// If it is not of this kind, or its manifest is invalid.
    pub fn new(kind: Kind, bytes: Vec<u8>) -> Result<Self> {
        let contents = match kind {
            Kind::Component => parse_component(&bytes)?,
            Kind::Python => parse_script(&bytes)?,
        };
        Ok(Self { kind, digest: Digest::of(&bytes), bytes, contents })
    }

    /// Reads and parses a `.wasm` or `.py` file.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new), or if the file cannot be read.
    pub fn read(path: &Path) -> Result<Self> {
        let kind = Kind::of(path);
        Self::new(kind, files::read(path, kind.size_limit())?)
            .map_err(|error| Error::in_file(path, error))
    }

    /// Adds a manifest to a component.
    ///
    /// # Errors
    ///
    /// If this is a `.py` file.
    pub fn with_manifest(mut self, manifest: &Manifest) -> Result<Self> {
        if self.kind == Kind::Python {
            let hint = "put [tool.folkmoot] in its `# /// script` block";
            return Err(Error::new("a .py file cannot be given a manifest").hint(hint));
        }
        manifest.append_to(&mut self.bytes)?;
        Self::new(self.kind, self.bytes)
    }

    /// What kind of file it is.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The digest of the whole file.
    pub fn digest(&self) -> &Digest {
        &self.digest
    }

    /// What it declares, which is empty if it has no manifest.
    pub fn manifest(&self) -> &Manifest {
        &self.contents.manifest
    }

    /// The packages that a `.py` file names.
    pub fn packages(&self) -> &[String] {
        &self.contents.packages
    }

    pub(crate) fn imports(&self) -> &[String] {
        &self.contents.imports
    }

    pub(crate) fn exports(&self) -> &[String] {
        &self.contents.exports
    }
}

fn parse_component(bytes: &[u8]) -> Result<Contents> {
    if !Parser::is_component(bytes) {
        return Err(Error::new("it is not a WebAssembly component"));
    }
    let damaged = |error| Error::new(format!("the component is damaged: {error}"));
    let mut contents = Contents::default();
    let mut manifest = None;
    // The sections of nested modules and components are not this component's own.
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(bytes) {
        match payload.map_err(damaged)? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            _ if depth > 1 => {}
            Payload::CustomSection(section) if section.name() == MANIFEST_SECTION => {
                manifest = Some(section.data());
            }
            Payload::ComponentImportSection(imports) => {
                for import in imports {
                    contents.imports.push(import.map_err(damaged)?.name.name.into());
                }
            }
            Payload::ComponentExportSection(exports) => {
                for export in exports {
                    contents.exports.push(export.map_err(damaged)?.name.name.into());
                }
            }
            _ => {}
        }
    }
    if let Some(section) = manifest {
        contents.manifest =
            parse_section(section).map_err(|error| error.context("its manifest"))?;
    }
    Ok(contents)
}

fn parse_section(section: &[u8]) -> Result<Manifest> {
    if section.len() as u64 > files::TEXT_LIMIT {
        return Err(files::too_large(files::TEXT_LIMIT));
    }
    decode(section).map_err(Error::new)?.parse()
}

fn parse_script(bytes: &[u8]) -> Result<Contents> {
    let source = decode(bytes).map_err(Error::new)?;
    let block = script_metadata(&source).unwrap_or_default();
    let in_block = |error: Error| error.context("its `# /// script` block");
    let metadata: ScriptMetadata =
        toml::from_str(&block).map_err(|error| in_block(Error::new(error.message())))?;
    let manifest = metadata.tool.folkmoot;
    manifest.check().map_err(in_block)?;
    Ok(Contents { manifest, packages: metadata.dependencies, ..Contents::default() })
}
