//! Stands in for the encoder in a build without the feature `local-embeddings`.

use std::path::Path;

/// No value of this type exists.
pub(super) enum Encoder {}

impl Encoder {
    pub(super) fn load(_folder: &Path, _file: &str) -> Result<Self, String> {
        Err("this build lacks the feature `local-embeddings`".into())
    }

    pub(super) fn encode(&self, _text: &str) -> Result<Vec<f32>, String> {
        match *self {}
    }
}
