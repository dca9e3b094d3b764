//! A PDF that is sent to a model as it is.

use std::{fmt, sync::Arc};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

/// A PDF of at most 16 MiB, with its file's name. Cloning it copies nothing.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pdf {
    name: Arc<str>,
    /// In base64, as it is stored and sent.
    data: Arc<str>,
}

/// Why some bytes cannot be used as a [`Pdf`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PdfError {
    /// They are something else.
    #[error("it is not a PDF")]
    Unknown,
    /// They lack the mark that ends every PDF.
    #[error("the PDF is cut short; copy or download it again")]
    Truncated,
    /// A provider would refuse it.
    #[error("the PDF is larger than the limit of 16 MiB")]
    TooLarge,
}

impl Pdf {
    /// The largest size of a PDF, in bytes.
    pub const SIZE_LIMIT: usize = 16 << 20;
    /// Its media type.
    pub const MEDIA_TYPE: &str = "application/pdf";
    /// Its pages are not counted, so it is taken to cost as many tokens as this many bytes of text.
    pub(crate) const TEXT_EQUIVALENT: usize = 20_000;

    /// Takes a PDF. Only its first and last marks are checked.
    ///
    /// # Errors
    ///
    /// If the bytes are not a whole PDF, or are too many.
    pub fn new(name: &str, bytes: &[u8]) -> Result<Self, PdfError> {
        const END: &[u8] = b"%%EOF";
        let without_bom = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let bytes = without_bom.trim_ascii_start();
        if !bytes.starts_with(b"%PDF-") {
            return Err(PdfError::Unknown);
        }
        if bytes.len() > Self::SIZE_LIMIT {
            return Err(PdfError::TooLarge);
        }
        if !bytes.windows(END.len()).rev().any(|window| window == END) {
            return Err(PdfError::Truncated);
        }
        Ok(Self { name: name.into(), data: BASE64_STANDARD.encode(bytes).into() })
    }

    /// The name of its file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its bytes in base64.
    pub fn base64(&self) -> &str {
        &self.data
    }
}

impl fmt::Debug for Pdf {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Pdf").field("name", &self.name).finish_non_exhaustive()
    }
}
