//! Messages, their content, and the transcript of a chat.
//!
//! [`Content`] is text with any number of images and PDFs. A string converts into it.
//!
//! ```
//! use folkmoot_host::message::{Content, Image};
//!
//! # let png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
//! let task = Content::from("What is in this picture?").with_images([Image::from_base64(png)?]);
//! assert_eq!(task.text(), "What is in this picture?");
//! assert_eq!(task.images().len(), 1);
//! # Ok::<(), folkmoot_host::message::ImageError>(())
//! ```

#[doc(inline)]
pub use folkmoot_core::types::{Content, Image, ImageError, Message, Pdf, PdfError, Transcript};
