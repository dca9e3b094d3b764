//! An image that every provider takes.

use std::{fmt, sync::Arc};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use imagesize::ImageType;
use serde::{Deserialize, Serialize};

/// The most pixels along one side.
const SIDE_LIMIT: usize = 8000;

/// A PNG, JPEG, GIF or WebP of at most 5 MiB and 8,000 pixels a side. Cloning it copies nothing.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    media_type: Arc<str>,
    /// In base64, as it is stored and sent.
    data: Arc<str>,
}

/// Why some bytes cannot be used as an [`Image`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ImageError {
    /// They are something else, or are damaged.
    #[error("it is not a PNG, JPEG, GIF or WebP image")]
    Unknown,
    /// A provider would refuse it.
    #[error("it is larger than the limit of 5 MiB and 8,000 pixels a side")]
    TooLarge,
}

impl Image {
    /// The largest size of an image, in bytes.
    pub const SIZE_LIMIT: usize = 5 << 20;
    /// An image costs about as many tokens as this many bytes of text.
    pub(crate) const TEXT_EQUIVALENT: usize = 4000;

    /// Reads an image. Its format is told from the bytes.
    ///
    /// # Errors
    ///
    /// If they are not an image of these kinds and limits.
    pub fn new(bytes: &[u8]) -> Result<Self, ImageError> {
        let media_type = match imagesize::image_type(bytes) {
            Ok(ImageType::Png) => "image/png",
            Ok(ImageType::Jpeg) => "image/jpeg",
            Ok(ImageType::Gif) => "image/gif",
            Ok(ImageType::Webp) => "image/webp",
            _ => return Err(ImageError::Unknown),
        };
        let size = imagesize::blob_size(bytes).or(Err(ImageError::Unknown))?;
        if bytes.len() > Self::SIZE_LIMIT || size.width.max(size.height) > SIDE_LIMIT {
            return Err(ImageError::TooLarge);
        }
        Ok(Self { media_type: media_type.into(), data: BASE64_STANDARD.encode(bytes).into() })
    }

    /// Reads an image from base64.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new).
    pub fn from_base64(data: &str) -> Result<Self, ImageError> {
        Self::new(&BASE64_STANDARD.decode(data).or(Err(ImageError::Unknown))?)
    }

    /// `None` if the text is not such a URL.
    pub(super) fn from_data_url(text: &str) -> Option<Result<Self, ImageError>> {
        Some(Self::from_base64(text.strip_prefix("data:image/")?.split_once(";base64,")?.1))
    }

    /// Such as `image/png`.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// Its bytes in base64.
    pub fn base64(&self) -> &str {
        &self.data
    }

    /// Its bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        BASE64_STANDARD.decode(&*self.data).unwrap_or_default()
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Image")
            .field("media_type", &self.media_type)
            .finish_non_exhaustive()
    }
}
