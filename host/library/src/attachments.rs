//! Files that go with a task.

use std::{collections::BTreeMap, ffi::OsStr, fs, io, path::Path};

use folkmoot_core::types::text::{decode, shorten};

use crate::{Content, Error, Image, ImageError, RunOptions, Team, host::is_workspace_name};

/// Files for a team to work on.
///
/// An image is shown to its models. If the team runs code, every file is put in the workspace;
/// otherwise a text file is added to the task.
#[derive(Default)]
#[must_use]
pub struct Attachments(BTreeMap<String, Vec<u8>>);

impl Attachments {
    /// None.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file.
    ///
    /// # Errors
    ///
    /// If the name is not that of a file by itself, or is taken.
    pub fn with(mut self, name: &str, bytes: Vec<u8>) -> Result<Self, Error> {
        let is_odd = |letter: char| letter.is_control() || matches!(letter, '/' | '\\');
        if matches!(name, "" | "." | "..") || name.len() > 255 || name.contains(is_odd) {
            return Err(refuse(name, "its name must be that of a file, with no folder"));
        }
        match self.0.insert(name.into(), bytes) {
            Some(_) => Err(refuse(name, "two files have this name")),
            None => Ok(self),
        }
    }

    /// The options for a run of `team` on this task and these files.
    ///
    /// # Errors
    ///
    /// If a file is one that the team could make nothing of.
    pub fn onto(self, task: &str, team: &Team) -> Result<RunOptions, Error> {
        let (mut task, mut images) = (task.to_owned(), Vec::new());
        for (name, bytes) in &self.0 {
            match Image::new(bytes) {
                Ok(image) if team.accepts_images() => images.push(image),
                _ if team.runs_code() => {}
                Ok(_) => {
                    return Err(refuse(
                        name,
                        "nobody could see it, since each model has vision = false",
                    ));
                }
                Err(error @ ImageError::Unknown) => {
                    let text = decode(bytes).map_err(|_| {
                        refuse(name, format!("{error}, nor UTF-8 text, and the team runs no code"))
                    })?;
                    task += &format!("\n\n[The file {name}:]\n{}", text.trim_end());
                }
                Err(error) => return Err(refuse(name, error)),
            }
            if team.runs_code() {
                task += &format!("\n\n[The file {name} is in the working folder.]");
            }
        }
        let options = RunOptions::new(Content::from(task).with_images(images));
        Ok(if team.runs_code() && !self.0.is_empty() {
            options.prepare_workspace(|folder| self.write(folder))
        } else {
            options
        })
    }

    /// In a conversation's own workspace, a file replaces its earlier version. A folder that the
    /// user named holds their own files, which an attachment must not overwrite.
    fn write(mut self, folder: &Path) -> io::Result<()> {
        let is_ours = folder.file_name().and_then(OsStr::to_str).is_some_and(is_workspace_name);
        if !is_ours {
            self.0
                .retain(|name, bytes| !fs::read(folder.join(name)).is_ok_and(|old| old == *bytes));
            let is_taken = |name: &&String| folder.join(name).symlink_metadata().is_ok();
            if let Some(name) = self.0.keys().find(is_taken) {
                let fault = refuse(name, "the workspace has another file of that name");
                return Err(io::Error::new(io::ErrorKind::AlreadyExists, fault.to_string()));
            }
        }
        fs::create_dir_all(folder)?;
        self.0.iter().try_for_each(|(name, bytes)| fs::write(folder.join(name), bytes))
    }
}

fn refuse(name: &str, fault: impl std::fmt::Display) -> Error {
    Error::Usage(format!("cannot attach `{}`: {fault}", shorten(name, 255)))
}
