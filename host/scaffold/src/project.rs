use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};

use crate::{Language, Role, Toolchains, WrongFolder, embedded, language::Job};

/// The part of a project that is ours to overwrite.
const OURS: &str = ".folkmoot";
pub(crate) const SDK: &str = ".folkmoot/sdk";

/// A folder that holds one plugin's source.
pub struct Project {
    /// Absolute, since the tools run in other folders.
    folder: PathBuf,
    name: String,
    language: Language,
}

impl Project {
    /// Writes a project that works as it is, with a test.
    ///
    /// # Errors
    ///
    /// [`WrongFolder`], with nothing written, if that would overwrite a file or hide a plugin.
    pub fn create(folder: &Path, language: Language, role: Role) -> Result<Self> {
        let templates = ["common", role.name()].map(|part| format!("templates/{language}/{part}"));
        let files = templates.iter().flat_map(|templates| embedded::files(templates));
        let files: Vec<_> = files.map(|(name, text)| (real_name(name), text)).collect();
        let entries = Language::ALL.into_iter().flat_map(Language::entries).copied();
        let names = files.iter().map(|(name, _)| *name).chain(entries).chain([OURS]);
        if let Some(taken) =
            names.map(|name| folder.join(name)).find(|path| path.symlink_metadata().is_ok())
        {
            let taken = taken.display();
            return Err(
                WrongFolder(format!("{taken} exists already\nhint: name another folder")).into()
            );
        }
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let project = Self::at(folder, language)?;
        for (name, text) in files {
            let text = text.replace("{{package}}", &package_name(&project.name));
            embedded::write(&project.folder.join(name), text)?;
        }
        project.unpack_sdk()?;
        Ok(project)
    }

    /// Finds a project's language from its files.
    ///
    /// # Errors
    ///
    /// [`WrongFolder`] unless there is exactly one plugin there.
    pub fn open(folder: &Path) -> Result<Self> {
        let entries = Language::ALL
            .into_iter()
            .flat_map(|language| language.entries().iter().map(move |entry| (language, *entry)));
        let (found, absent): (Vec<_>, Vec<_>) =
            entries.partition(|(_, entry)| folder.join(entry).is_file());
        let complaint = match found[..] {
            [(language, _)] => return Self::at(folder, language),
            [(_, first), (_, second), ..] => {
                format!("has both {first} and {second}\nhint: give each plugin its own folder")
            }
            [] if !folder.is_dir() => {
                "is not a folder\nhint: `folkmoot plugin new` starts a plugin".into()
            }
            [] => {
                let names: Vec<_> = absent.iter().map(|(_, entry)| *entry).collect();
                format!(
                    "has none of {}\nhint: `folkmoot plugin new` starts a plugin",
                    names.join(", ")
                )
            }
        };
        Err(WrongFolder(format!("{} {complaint}", folder.display())).into())
    }

    fn at(path: &Path, language: Language) -> Result<Self> {
        let folder =
            path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
        // `.` has no name of its own, and a link keeps the one that the user typed.
        let name = path.file_name().or(folder.file_name()).and_then(|name| name.to_str());
        let name = name.map(str::to_owned).ok_or_else(|| {
            WrongFolder(format!(
                "{} cannot name a plugin\nhint: use another folder",
                path.display()
            ))
        })?;
        Ok(Self { folder, name, language })
    }

    /// Builds a component in `out`, named after the project's folder, and gives its path. The
    /// compilers' messages go to stderr.
    ///
    /// # Errors
    ///
    /// If a tool is missing or the source is at fault. An earlier component is then left as it is.
    pub fn build(&self, out: &Path, toolchains: &Toolchains) -> Result<PathBuf> {
        self.unpack_sdk()?;
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let job = Job { project: &self.folder, scratch: scratch.path(), toolchains };
        let component =
            self.language.build(&job).with_context(|| format!("cannot build {}", self.name))?;

        // A host that watches the folder must never see half a file.
        let path = out.join(format!("{}.wasm", self.name));
        let partial = out.join(format!(".{}.{}.partial", self.name, std::process::id()));
        fs::create_dir_all(out)
            .and_then(|()| fs::write(&partial, component))
            .and_then(|()| fs::rename(&partial, &path))
            .inspect_err(|_| _ = fs::remove_file(&partial))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    fn unpack_sdk(&self) -> Result<()> {
        embedded::write(&self.folder.join(OURS).join(".gitignore"), "*\n")?;
        embedded::unpack(&format!("sdk/{}", self.language), &self.folder.join(SDK))?;
        self.language.link_sdk(&self.folder)
    }
}

/// Templates have other names where Cargo, npm or git would take them for the checkout's own.
fn real_name(template: &str) -> &str {
    match template {
        "gitignore" => ".gitignore",
        _ => template.strip_suffix(".in").unwrap_or(template),
    }
}

/// One that Cargo, pip and npm all take, and that is no keyword or dependency.
fn package_name(folder: &str) -> String {
    let words = folder.split(|letter: char| !letter.is_ascii_alphanumeric());
    let words = ["plugin"].into_iter().chain(words.filter(|word| !word.is_empty()));
    words.collect::<Vec<_>>().join("-").to_lowercase()
}
