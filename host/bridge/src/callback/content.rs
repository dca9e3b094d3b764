//! Text and images that the app sends.

use folkmoot_host::{
    Content,
    message::{Image, ImageError},
};
use serde::{Deserialize, Serialize};

/// [`Content`] whose images have been checked. Its own JSON is trusted, since it comes from a store.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Sent")]
pub(super) struct CheckedContent(pub(super) Content);

#[derive(Deserialize)]
#[serde(untagged)]
enum Sent {
    Text(String),
    WithImages { text: String, images: Vec<SentImage> },
}

#[derive(Deserialize)]
struct SentImage {
    data: String,
}

impl TryFrom<Sent> for CheckedContent {
    type Error = ImageError;

    fn try_from(sent: Sent) -> Result<Self, ImageError> {
        Ok(Self(match sent {
            Sent::Text(text) => text.into(),
            Sent::WithImages { text, images } => {
                let images = images.iter().map(|image| Image::from_base64(&image.data));
                Content::from(text).with_images(images.collect::<Result<Vec<_>, _>>()?)
            }
        }))
    }
}
