//! One skill: its `SKILL.md`, and the other files in its folder.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use folkmoot_core::types::text::suggest;
use folkmoot_documents::visible_entries;
use folkmoot_wasm::files::FilePolicy as _;
use unicode_normalization::UnicodeNormalization as _;

use super::{MOUNT, front_matter::FrontMatter};
use crate::{error::FileError, files::Files, protection::ProtectedFiles};

pub(super) const MAIN_FILE: &str = "SKILL.md";
// The specification sets these two, in characters.
const NAME_LIMIT: usize = 64;
const DESCRIPTION_LIMIT: usize = 1024;
/// The most files that are listed for a model.
const FILES_SHOWN: usize = 100;

#[derive(Debug)]
pub(super) struct Skill {
    /// This is also the name of its folder.
    pub(super) name: String,
    /// This is one line.
    pub(super) description: String,
    compatibility: Option<String>,
    body: String,
    /// This is canonical.
    folder: PathBuf,
    protected_files: Arc<ProtectedFiles>,
}

impl Skill {
    pub(super) fn read(
        folder: &Path,
        protected_files: Arc<ProtectedFiles>,
    ) -> Result<Self, FileError> {
        let path = folder.join(MAIN_FILE);
        let invalid = |reason: String| FileError::new(&path, reason);
        // The sandbox follows no link out of a mount, so the skill's scripts could not run.
        if folder.is_symlink() || path.is_symlink() {
            return Err(invalid("a skill cannot be a link; copy it here".into()));
        }
        let text = Files::Disk.text(&path)?;
        let (front_matter, body) = FrontMatter::split(&text).map_err(invalid)?;
        let required = |key: &str, value: Option<String>| {
            one_line(value).ok_or_else(|| invalid(format!("its front matter has no `{key}`")))
        };

        let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
        check_name(&required("name", front_matter.name)?, &folder_name).map_err(invalid)?;
        let description = required("description", front_matter.description)?;
        if description.chars().count() > DESCRIPTION_LIMIT {
            return Err(invalid(format!("`description` has over {DESCRIPTION_LIMIT} characters")));
        }
        Ok(Self {
            name: folder_name.into(),
            description,
            compatibility: one_line(front_matter.compatibility),
            body: body.trim().into(),
            folder: folder.canonicalize().map_err(|error| FileError::new(folder, error))?,
            protected_files,
        })
    }

    /// Returns the body of `SKILL.md`, and says what else the skill has. This blocks.
    pub(super) fn instructions(&self) -> String {
        let mut text = self.body.clone();
        if let Some(compatibility) = &self.compatibility {
            text += &format!("\n\n[Compatibility: {compatibility}]");
        }
        let mut files = self.files();
        files.retain(|file| file != MAIN_FILE);
        if files.len() > FILES_SHOWN {
            let more = format!("and {} more", files.len() - FILES_SHOWN);
            files.truncate(FILES_SHOWN);
            files.push(more);
        }
        if !files.is_empty() {
            text += &format!(
                "\n\n[This skill's files: {}. Read one with load_skill. If you can run code, they \
                 are in the read-only folder {MOUNT}/{}; run a script by its full path.]",
                files.join(", "),
                self.name
            );
        }
        text
    }

    /// Returns the text of one of the skill's files, or the reason for a model. This blocks.
    pub(super) fn file(&self, written: &str) -> Result<String, String> {
        let mounted = format!("{MOUNT}/{}/", self.name);
        let name = written.strip_prefix(&mounted).unwrap_or(written).trim_start_matches("./");
        // Only a listed file is read, so no path can lead to a hidden file or out of the folder.
        let files = self.files();
        if !files.iter().any(|file| file == name) {
            let hint = suggest(name, files.iter().map(String::as_str)).unwrap_or_default();
            return Err(format!("The skill has no file `{name}`; {hint}"));
        }
        let text = Files::Disk.text(&self.folder.join(name));
        text.map_err(|error| format!("Cannot read `{name}`: {}", error.message()))
    }

    /// The paths of its files from its folder, without those that are hidden, protected or links.
    fn files(&self) -> Vec<String> {
        visible_entries(&self.folder, self.protected_files.rules(&self.folder, false))
            .filter_map(Result::ok)
            .filter(|entry| entry.file_type().is_file())
            .filter_map(|entry| {
                let inside = entry.path().strip_prefix(&self.folder).ok()?;
                inside.to_str().map(|_| folkmoot_os::names::with_slashes(inside).into())
            })
            .collect()
    }
}

/// Returns `None` for a text that is missing or blank.
fn one_line(text: Option<String>) -> Option<String> {
    let line = Vec::from_iter(text.as_ref()?.split_whitespace()).join(" ");
    if line.is_empty() { None } else { Some(line) }
}

fn check_name(name: &str, folder_name: &str) -> Result<(), String> {
    // Some file systems decompose the accents in a folder's name.
    let name: String = name.nfc().collect();
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|each| each.is_alphanumeric() && !each.is_uppercase())
    };
    if name.chars().count() > NAME_LIMIT || !name.split('-').all(is_word) {
        return Err(format!(
            "`name` must be at most {NAME_LIMIT} lower-case letters and digits, with single \
             hyphens between them"
        ));
    }
    if !folder_name.nfc().eq(name.chars()) {
        return Err(format!("`name` is `{name}`, and must be its folder's name, `{folder_name}`"));
    }
    Ok(())
}
