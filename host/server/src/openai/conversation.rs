//! A request's messages and files, and the task that they make.

use std::{collections::BTreeMap, fmt};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use folkmoot_host::{Attachments, RunOptions, Team};
use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer,
    de::{self, SeqAccess, Visitor, value::SeqAccessDeserializer},
};
use serde_json::json;

use crate::Fault;

#[derive(Default)]
pub(super) struct Conversation {
    messages: Vec<Message>,
    files: BTreeMap<String, Vec<u8>>,
}

struct Message {
    role: String,
    text: String,
    has_files: bool,
}

/// A part of a message, as either format may send it.
pub(super) enum Part {
    Text(String),
    /// The URL is missing if the image is named by the id of an upload.
    Image {
        url: Option<String>,
    },
    File {
        name: Option<String>,
        data: Option<String>,
    },
}

impl Conversation {
    pub(super) fn push(
        &mut self,
        role: &str,
        parts: impl IntoIterator<Item = Part>,
    ) -> Result<(), Fault> {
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

    /// The last message is the task, and those before it are told as its background.
    pub(super) fn into_task(mut self, team: &Team) -> Result<RunOptions, Fault> {
        let last =
            self.messages.pop().filter(|last| last.has_files || !last.text.trim().is_empty());
        let mut task = last.ok_or_else(|| Fault::unusable("the last message is empty"))?.text;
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

    fn attach_image(&mut self, url: &str) -> Result<(), Fault> {
        let image = url.strip_prefix("data:image/").and_then(|rest| rest.split_once(";base64,"));
        let (extension, data) = image.ok_or_else(|| {
            Fault::unusable("an image must be a data: URL in base64, since no other is fetched")
        })?;
        self.attach(format!("image-{:03}.{extension}", self.files.len() + 1), data)
    }

    /// `data` is in base64, by itself or as a `data:` URL.
    fn attach_file(&mut self, name: Option<String>, data: Option<String>) -> Result<(), Fault> {
        let data = data.ok_or_else(|| {
            Fault::unusable(
                "a file needs `file_data`, since there are no uploads and no URL is fetched",
            )
        })?;
        let name = name.unwrap_or_else(|| format!("file-{:03}", self.files.len() + 1));
        self.attach(name, data.split_once(";base64,").map_or(data.as_str(), |(_, data)| data))
    }

    fn attach(&mut self, mut name: String, base64: &str) -> Result<(), Fault> {
        let bytes = BASE64_STANDARD
            .decode(base64)
            .map_err(|error| Fault::unusable(format!("a file or image is not base64: {error}")))?;
        // A chat may hold several versions of one file.
        while self.files.get(&name).is_some_and(|other| *other != bytes) {
            name = format!("{}-{name}", self.files.len() + 1);
        }
        self.files.insert(name, bytes);
        Ok(())
    }
}

/// A text, or a list.
#[derive(JsonSchema)]
#[schemars(untagged, inline)]
pub(super) enum TextOr<T> {
    Text(String),
    List(Vec<T>),
}

impl<T: Into<Part>> TextOr<T> {
    pub(super) fn into_parts(self) -> Vec<Part> {
        match self {
            Self::Text(text) => vec![Part::Text(text)],
            Self::List(parts) => parts.into_iter().map(Into::into).collect(),
        }
    }
}

// Not derived, since the error of an untagged enum does not say what is wrong inside the list.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for TextOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(std::marker::PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = TextOr<T>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a string or a list")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Ok(TextOr::Text(text.into()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list)).map(TextOr::List)
            }
        }

        deserializer.deserialize_any(Either(std::marker::PhantomData))
    }
}
