//! Builds one language's plugin as its author would, and puts it in teams.

use std::{
    fs,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::support::*;

const FAILING_LINE: &str = "the line that fails";

/// One language's plugin.
pub(super) struct Sample {
    /// The folder of its source.
    source: PathBuf,
    /// Its file's name in `plugins`.
    file_name: &'static str,
    bytes: Vec<u8>,
    /// What its native test printed, if that failed.
    native_failure: Option<String>,
}

impl Sample {
    pub(super) fn build(language: &str) -> Self {
        let source = repository().join("tests/conformance").join(language);
        let project = Project::new();
        let new = project.cli(&["plugin", "new", "sample", "--lang", language]);
        for file in files(&source) {
            let copy = Path::new("sample").join(file.strip_prefix(&source).expect("its folder"));
            let copy = copy.to_string_lossy();
            if let Some(stem) = copy.strip_suffix(".ts") {
                _ = fs::remove_file(project.path(&format!("{stem}.js")));
            }
            project.write(&copy, fs::read(&file).expect("a source file"));
        }
        assert_succeeds(with_shared_target_dir(
            &mut project.command_with_own_env(&["plugin", "build", "sample"]),
        ));
        let bytes = fs::read(project.path("plugins/sample.wasm")).expect("a component");

        let tested = Project::output(&mut native_test(&project, &new.stderr));
        let native_failure = (tested.code != Some(0)).then(|| tested.stdout + &tested.stderr);
        Self { source, file_name: "sample.wasm", bytes, native_failure }
    }

    pub(super) fn py_file() -> Self {
        let source = repository().join("tests/conformance/python");
        let bytes = fs::read(source.join("plugin.py")).expect("a source file");
        Self { source, file_name: "sample.py", bytes, native_failure: None }
    }

    pub(super) fn is_built(&self) -> bool {
        self.file_name.ends_with(".wasm")
    }

    /// Returns a project that has this plugin, and a team whose default model is this server.
    pub(super) fn project(&self, team: &str, model: &ModelServer) -> Project {
        let url = &model.url;
        let project = Project::with_team(&format!(
            "{team}\n[models.default]\nprovider = 'openai'\nmodel = 'm'\nbase_url = '{url}'"
        ));
        project.write(&format!("plugins/{}", self.file_name), &self.bytes);
        project
    }

    /// Returns the name of the file and the number of the line at which `crash` fails.
    pub(super) fn failing_line(&self) -> (String, usize) {
        for file in files(&self.source) {
            let text = fs::read_to_string(&file).expect("a source file");
            if let Some(index) = text.lines().position(|line| line.contains(FAILING_LINE)) {
                let name = file.file_name().unwrap_or_default().to_string_lossy();
                return (if self.is_built() { &name } else { self.file_name }.into(), index + 1);
            }
        }
        panic!("no line says {FAILING_LINE:?}");
    }
}

pub(super) fn test_kit(sample: &Sample) {
    if let Some(output) = &sample.native_failure {
        panic!("the native test failed:\n{output}");
    }
}

fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(folder).into_iter();
    let entries = entries.filter_entry(|entry| entry.file_name() != "__pycache__");
    entries.map(|entry| entry.expect("a folder").into_path()).filter(|path| path.is_file())
}
