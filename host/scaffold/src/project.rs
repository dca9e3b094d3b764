//! Creates, opens and builds a plugin's project folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use folkmoot_distribution::{MANIFEST_FILE, Manifest, write_atomically};

use crate::{
    embedded::{self, SDK_FOLDER},
    language::{BuildContext, Language},
    role::Role,
    toolchain::Toolchains,
};

/// The only folder of a project whose files are ever overwritten.
const GENERATED_FOLDER: &str = ".folkmoot";

/// A folder that holds one plugin's source.
#[derive(Debug)]
pub struct Project {
    /// The path is absolute, since the build tools run in other folders.
    folder: PathBuf,
    name: String,
    language: Language,
}

/// The user named a folder that cannot be used. This is a usage error, unlike a failed build.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct FolderError {
    message: String,
}

impl FolderError {
    fn new(path: &Path, problem: &str) -> Self {
        Self { message: format!("{} {problem}", path.display()) }
    }
}

impl Project {
    /// Writes a working project, with a test.
    ///
    /// # Errors
    ///
    /// [`FolderError`] if that would overwrite a file, or if the folder already holds a plugin.
    /// Nothing is written in that case.
    pub fn create(folder: &Path, language: Language, role: Role) -> Result<Self> {
        let mut templates = Vec::new();
        for part in ["common", role.name()] {
            templates.extend(embedded::files(&format!("templates/{language}/{part}")));
        }
        templates.extend(embedded::files("templates/common"));
        let new_files = templates.iter().map(|template| output_name(template.path));
        let entry_files = Language::ALL.into_iter().flat_map(Language::entry_files).copied();
        for name in new_files.chain(entry_files).chain([GENERATED_FOLDER]) {
            let path = folder.join(name);
            if path.symlink_metadata().is_ok() {
                let problem = "exists already\nhint: name another folder";
                return Err(FolderError::new(&path, problem).into());
            }
        }

        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let project = Self::new(folder, language)?;
        for template in templates {
            let text = template.text.replace("{{package}}", &package_name(&project.name));
            // A JSON string is a TOML string too.
            let text = text.replace("{{name}}", &serde_json::json!(project.name).to_string());
            embedded::write(&project.folder.join(output_name(template.path)), text)?;
        }
        project.unpack_sdk()?;
        Ok(project)
    }

    /// Opens a project, and detects its language from its files.
    ///
    /// # Errors
    ///
    /// [`FolderError`] unless the folder holds exactly one plugin.
    pub fn open(folder: &Path) -> Result<Self> {
        let mut found = Vec::new();
        let mut missing = Vec::new();
        for language in Language::ALL {
            for &file in language.entry_files() {
                if folder.join(file).is_file() {
                    found.push((language, file));
                } else {
                    missing.push(file);
                }
            }
        }
        let hint = "hint: `folkmoot plugin new` starts a plugin";
        let problem = match found[..] {
            [(language, _)] => return Self::new(folder, language),
            [(_, first), (_, second), ..] => {
                format!("has both {first} and {second}\nhint: give each plugin its own folder")
            }
            [] if !folder.is_dir() => format!("is not a folder\n{hint}"),
            [] => format!("has none of {}\n{hint}", missing.join(", ")),
        };
        Err(FolderError::new(folder, &problem).into())
    }

    /// Builds the component into `out`, and returns its path.
    ///
    /// The file is named after the project's folder. The compilers' messages go to stderr.
    ///
    /// # Errors
    ///
    /// If a build tool is missing or the source has an error. A component from an earlier build is
    /// left unchanged in that case.
    pub fn build(&self, out: &Path, toolchains: &Toolchains) -> Result<PathBuf> {
        let manifest = self.manifest()?;
        self.unpack_sdk()?;
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let context = BuildContext { project: &self.folder, scratch: scratch.path(), toolchains };
        let mut component =
            self.language.build(&context).with_context(|| format!("cannot build {}", self.name))?;
        if let Some(manifest) = manifest {
            manifest.append_to(&mut component)?;
        }

        let path = out.join(format!("{}.wasm", self.name));
        write_atomically(&path, &component).context("cannot write the component")?;
        Ok(path)
    }

    fn new(path: &Path, language: Language) -> Result<Self> {
        let folder =
            path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
        // The name that the user typed comes first, so a link keeps its own name. `.` has none.
        let name = path.file_name().or(folder.file_name());
        let Some(name) = name.and_then(|name| name.to_str()) else {
            let problem = "cannot name a plugin\nhint: use another folder";
            return Err(FolderError::new(path, problem).into());
        };
        Ok(Self { name: name.to_owned(), folder, language })
    }

    fn manifest(&self) -> Result<Option<Manifest>> {
        let path = self.folder.join(MANIFEST_FILE);
        Ok(if path.exists() { Some(Manifest::read(&path)?) } else { None })
    }

    fn unpack_sdk(&self) -> Result<()> {
        embedded::write(&self.folder.join(GENERATED_FOLDER).join(".gitignore"), "*\n")?;
        embedded::unpack_sdk(self.language.name(), &self.folder.join(SDK_FOLDER))?;
        self.language.link_sdk(&self.folder)
    }
}

/// Returns the name that a template's file has in a project.
///
/// Some templates are stored under another name, because Cargo, npm or git would otherwise treat
/// them as part of this repository.
fn output_name(template: &str) -> &str {
    match template {
        "gitignore" => ".gitignore",
        _ => template.strip_suffix(".in").unwrap_or(template),
    }
}

/// Makes a name that Cargo, pip and npm all accept.
///
/// The prefix keeps it from being a keyword or the name of a dependency.
fn package_name(folder: &str) -> String {
    let words = folder.split(|letter: char| !letter.is_ascii_alphanumeric());
    let words = ["plugin"].into_iter().chain(words.filter(|word| !word.is_empty()));
    words.collect::<Vec<_>>().join("-").to_lowercase()
}
