//! Finds the modules beside a `.py` plugin, as Python would find those beside a script.

use std::path::Path;

use folkmoot_sandbox::{ModuleSource, PythonModule};

use crate::{error::FileError, files::Files};

pub(super) struct Neighbours<'a> {
    pub(super) files: &'a Files,
    /// The folder that holds the plugin.
    pub(super) folder: &'a Path,
}

impl ModuleSource for Neighbours<'_> {
    fn find(&self, name: &str) -> Result<Option<PythonModule>, String> {
        // This also keeps a name from leading out of the folder, or to a hidden file.
        let is_identifier = |part: &str| {
            !part.is_empty() && part.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        };
        if !name.split('.').all(is_identifier) {
            return Ok(None);
        }
        self.read(&name.replace('.', "/")).map_err(|error| error.to_string())
    }
}

impl Neighbours<'_> {
    /// `stem` is the module's path in the folder, with no extension.
    fn read(&self, stem: &str) -> Result<Option<PythonModule>, FileError> {
        for (file, is_package) in
            [(format!("{stem}/__init__.py"), true), (format!("{stem}.py"), false)]
        {
            let path = self.folder.join(&file);
            if self.files.is_file(&path) {
                return Ok(Some(PythonModule {
                    source: self.files.text(&path)?,
                    file,
                    is_package,
                }));
            }
        }
        if self.files.list(&self.folder.join(stem))?.is_empty() {
            return Ok(None);
        }
        Ok(Some(PythonModule { file: stem.into(), source: String::new(), is_package: true }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_finds_a_package_before_a_module_and_nothing_outside_the_folder() {
        let paths = [
            "outside.py",
            "in/both.py",
            "in/both/__init__.py",
            "in/bare/inner.py",
            "in/.hidden.py",
        ];
        let files = Files::Memory(paths.map(|path| (path.into(), Vec::new())).into());
        let neighbours = Neighbours { files: &files, folder: Path::new("in") };
        for (name, file) in [
            ("both", Some("both/__init__.py")),
            ("bare", Some("bare")),
            ("bare.inner", Some("bare/inner.py")),
            ("absent", None),
            (".hidden", None),
            ("../outside", None),
            ("/in/both", None),
            ("", None),
        ] {
            let found = neighbours.find(name).expect("it can be read").map(|module| module.file);
            assert_eq!(found.as_deref(), file, "{name}");
        }
    }
}
