//! Chooses which of a request's images are sent.

use folkmoot_core::{
    model::ModelMessage,
    types::{Image, Pdf},
};

use super::PreparedRequest;
use crate::adjustments::Feature;

impl<'a> PreparedRequest<'a> {
    /// Returns the images that are sent.
    pub(super) fn images(&self) -> impl Iterator<Item = &'a Image> {
        self.accepted_images().skip(self.surplus_images())
    }

    /// Returns how many of the earliest images are left out to keep within the server's limit.
    pub(super) fn surplus_images(&self) -> usize {
        match self.adjustments.max_images {
            Some(limit) => self.accepted_images().count().saturating_sub(limit),
            None => 0,
        }
    }

    pub(super) fn accepts_image(&self, image: &Image) -> bool {
        self.supports(Feature::Images)
            && !self.adjustments.hides_images
            && self.adjustments.max_image_bytes.is_none_or(|limit| image.base64().len() <= limit)
    }

    /// Returns the images that would be sent if their number had no limit.
    fn accepted_images(&self) -> impl Iterator<Item = &'a Image> {
        let images = self.original.messages().flat_map(|message| match message {
            ModelMessage::User { images, .. } | ModelMessage::Tool { images, .. } => images,
            _ => &[],
        });
        images.filter(|image| self.accepts_image(image))
    }
}

pub(crate) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type(), image.base64())
}

pub(crate) fn pdf_data_url(pdf: &Pdf) -> String {
    format!("data:{};base64,{}", Pdf::MEDIA_TYPE, pdf.base64())
}
