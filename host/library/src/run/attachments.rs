//! Files that are sent with a task.

use std::{collections::BTreeMap, ffi::OsStr, fmt, fs, io, path::Path};

use folkmoot_core::{
    run::RunOptions,
    team::Team,
    types::{Content, Image, ImageError, Pdf, PdfError, text::decode},
};

use crate::{
    error::{AttachmentError, AttachmentErrorKind, Error},
    workspace_name::is_workspace_name,
};

/// Files for a team to work on.
///
/// An image or a PDF is shown to the team's models. If the team's tools use the workspace, every file
/// is put there. Otherwise a text file is added to the task.
///
/// ```
/// use folkmoot_host::{Attachments, Host, Member, Scripted, Team};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), folkmoot_host::Error> {
/// let clerk = Member::new("Clerk").with_model(Scripted::new().says("Clerk", "It is 7."));
/// let team = Team::builder("sums").member(clerk).max_turns(1).build()?;
///
/// let files = Attachments::new().with("sales.csv", b"3,4".to_vec())?;
/// let host = Host::builder().store_in_memory().build()?;
/// host.run(&team, files.onto("Add these up.", &team)?).finish().await;
/// assert_eq!(host.runs(1).await?[0].task, "Add these up.\n\n[The file sales.csv:]\n3,4");
/// # Ok(())
/// # }
/// ```
#[derive(Default)]
#[must_use]
pub struct Attachments {
    files: BTreeMap<String, Vec<u8>>,
}

impl Attachments {
    /// Starts with no files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file.
    ///
    /// # Errors
    ///
    /// [`Error::Attachment`], if the name is not a plain file name, or is already in use.
    pub fn with(mut self, name: &str, bytes: Vec<u8>) -> Result<Self, Error> {
        if !is_file_name(name) {
            return Err(AttachmentError::new(name, AttachmentErrorKind::InvalidName).into());
        }
        if self.files.insert(name.into(), bytes).is_some() {
            return Err(AttachmentError::new(name, AttachmentErrorKind::DuplicateName).into());
        }
        Ok(self)
    }

    /// Returns the options for a run of `team` on this task and these files.
    ///
    /// # Errors
    ///
    /// [`Error::Attachment`], if the team has no way to read one of the files.
    pub fn onto(self, task: &str, team: &Team) -> Result<RunOptions, Error> {
        let uses_workspace = team.uses_workspace();
        let mut task = task.to_owned();
        let mut images = Vec::new();
        let mut pdfs = Vec::new();
        for (name, bytes) in &self.files {
            match Shown::read(name, bytes, team) {
                Ok(Shown::Image(image)) => images.push(image),
                Ok(Shown::Pdf(pdf)) => {
                    task += &format!("\n\n[The file {name} is attached.]");
                    pdfs.push(pdf);
                }
                _ if uses_workspace => {}
                Ok(Shown::Text(text)) => {
                    task += &format!("\n\n[The file {name}:]\n{}", text.trim_end());
                }
                Err(kind) => return Err(AttachmentError::new(name, kind).into()),
            }
            if uses_workspace {
                task += &format!("\n\n[The file {name} is in the working folder.]");
            }
        }
        let options = RunOptions::new(Content::from(task).with_images(images).with_pdfs(pdfs));
        if !uses_workspace || self.files.is_empty() {
            return Ok(options);
        }
        Ok(options.prepare_workspace(|folder| self.write(folder)))
    }

    /// In a workspace that the host made for a session, a file replaces its earlier version. A folder
    /// that the user named holds the user's own files, which an attachment must not overwrite.
    fn write(mut self, folder: &Path) -> io::Result<()> {
        let is_made_by_host =
            folder.file_name().and_then(OsStr::to_str).is_some_and(is_workspace_name);
        if !is_made_by_host {
            self.files
                .retain(|name, bytes| !fs::read(folder.join(name)).is_ok_and(|old| old == *bytes));
            let exists = |name: &&String| folder.join(name).symlink_metadata().is_ok();
            if let Some(name) = self.files.keys().find(exists) {
                let error = AttachmentError::new(name, AttachmentErrorKind::AlreadyInWorkspace);
                return Err(io::Error::new(io::ErrorKind::AlreadyExists, error));
            }
        }
        fs::create_dir_all(folder)?;
        for (name, bytes) in &self.files {
            fs::write(folder.join(name), bytes)?;
        }
        Ok(())
    }
}

/// A file in the form in which a team's models can be shown it.
enum Shown {
    Image(Image),
    Pdf(Pdf),
    Text(String),
}

impl Shown {
    fn read(name: &str, bytes: &[u8], team: &Team) -> Result<Self, AttachmentErrorKind> {
        match Pdf::new(name, bytes) {
            Err(PdfError::Unknown) => {}
            _ if !team.accepts_pdfs() => return Err(AttachmentErrorKind::NoPdfReader),
            pdf => return pdf.map(Self::Pdf).map_err(AttachmentErrorKind::Pdf),
        }
        match Image::new(bytes) {
            Ok(image) if team.accepts_images() => Ok(Self::Image(image)),
            Ok(_) => Err(AttachmentErrorKind::NoVision),
            Err(ImageError::Unknown) => {
                decode(bytes).map(Self::Text).or(Err(AttachmentErrorKind::Binary))
            }
            Err(error) => Err(AttachmentErrorKind::Image(error)),
        }
    }
}

impl fmt::Debug for Attachments {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Attachments").field(&self.files.keys()).finish()
    }
}

fn is_file_name(name: &str) -> bool {
    let is_forbidden = |character: char| character.is_control() || matches!(character, '/' | '\\');
    !matches!(name, "" | "." | "..") && name.len() <= 255 && !name.contains(is_forbidden)
}
