//! Text and images that a `.py` plugin sends.

use folkmoot_core::types::{Content, Image};
use serde::Deserialize;

/// A result or a message, whose images have not been checked yet.
#[derive(Deserialize)]
pub(crate) struct GuestContent {
    text: String,
    /// Each is in base64.
    images: Vec<String>,
}

impl GuestContent {
    pub(super) fn check(self) -> Result<Content, String> {
        let mut images = Vec::new();
        for data in &self.images {
            let image = Image::from_base64(data);
            images.push(image.map_err(|error| format!("it gave an image, and {error}"))?);
        }
        Ok(Content::from(self.text).with_images(images))
    }
}
