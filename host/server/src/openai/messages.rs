//! Collects a request's messages and files, and turns them into the task of a run.

use std::collections::BTreeMap;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use folkmoot_host::{Attachments, RunOptions, Team};
use serde_json::json;

use crate::error::ApiError;

#[derive(Default)]
pub(super) struct Messages {
    messages: Vec<Message>,
    files: BTreeMap<String, Vec<u8>>,
}

struct Message {
    role: String,
    text: String,
    has_files: bool,
}

/// A part of a message, in either wire format.
pub(super) enum Part {
    Text(String),
    /// The URL is missing if the image is given as a `file_id`.
    Image {
        url: Option<String>,
    },
    File {
        name: Option<String>,
        data: Option<String>,
    },
}

impl Messages {
    pub(super) fn push(
        &mut self,
        role: &str,
        parts: impl IntoIterator<Item = Part>,
    ) -> Result<(), ApiError> {
        let mut texts = Vec::new();
        let mut has_files = false;
        for part in parts {
            has_files |= !matches!(part, Part::Text(_));
            match part {
                Part::Text(text) => texts.push(text),
                Part::Image { url } => self.attach_image(&url.unwrap_or_default())?,
                Part::File { name, data } => self.attach_file(name, data)?,
            }
        }
        self.messages.push(Message { role: role.into(), text: texts.join("\n"), has_files });
        Ok(())
    }

    pub(super) fn last_text(&self) -> &str {
        self.messages.last().map_or("", |message| &message.text)
    }

    /// The digest is part of stored idempotency keys, so the way it is computed must not change.
    pub(super) fn digest(&self) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        for Message { role, text, .. } in &self.messages {
            hasher.update(json!([role, text]).to_string().as_bytes());
        }
        for (name, bytes) in &self.files {
            hasher.update(json!([name, bytes.len()]).to_string().as_bytes()).update(bytes);
        }
        hasher.finalize()
    }

    /// The last message becomes the task, and the earlier ones are put before it as background.
    pub(super) fn into_run_options(mut self, team: &Team) -> Result<RunOptions, ApiError> {
        let mut task = match self.messages.pop() {
            Some(last) if last.has_files || !last.text.trim().is_empty() => last.text,
            _ => return Err(ApiError::unprocessable("the last message is empty")),
        };
        if !self.messages.is_empty() {
            let line = |Message { role, text, .. }: &Message| format!("{role}: {text}\n\n");
            let earlier: String = self.messages.iter().map(line).collect();
            task = format!("[The conversation so far:]\n{earlier}[The new message:]\n{task}");
        }
        let mut files = Attachments::new();
        for (name, bytes) in self.files {
            files = files.with(&name, bytes)?;
        }
        Ok(files.onto(&task, team)?)
    }

    fn attach_image(&mut self, url: &str) -> Result<(), ApiError> {
        let image = url.strip_prefix("data:image/").and_then(|rest| rest.split_once(";base64,"));
        let (extension, data) = image.ok_or_else(|| {
            ApiError::unprocessable(
                "an image must be a data: URL in base64, since no other is fetched",
            )
        })?;
        self.attach(format!("image-{:03}.{extension}", self.files.len() + 1), data)
    }

    /// `data` is plain base64, or a `data:` URL.
    fn attach_file(&mut self, name: Option<String>, data: Option<String>) -> Result<(), ApiError> {
        let data = data.ok_or_else(|| {
            ApiError::unprocessable(
                "a file needs `file_data`, since there are no uploads and no URL is fetched",
            )
        })?;
        let name = name.unwrap_or_else(|| format!("file-{:03}", self.files.len() + 1));
        match data.split_once(";base64,") {
            Some((_prefix, base64)) => self.attach(name, base64),
            None => self.attach(name, &data),
        }
    }

    fn attach(&mut self, mut name: String, base64: &str) -> Result<(), ApiError> {
        let bytes = BASE64_STANDARD.decode(base64).map_err(|error| {
            ApiError::unprocessable(format!("a file or image is not base64: {error}"))
        })?;
        // A chat may hold several versions of one file, and each needs a name of its own.
        while self.files.get(&name).is_some_and(|other| *other != bytes) {
            name = format!("{}-{name}", self.files.len() + 1);
        }
        self.files.insert(name, bytes);
        Ok(())
    }
}
