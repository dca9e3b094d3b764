//! Fetches, checks and publishes plugins.
//!
//! A plugin's file is an [`Artifact`], and may declare its needs in a [`Manifest`]. A [`Source`] says
//! where to fetch one or to push it. A [`TeamFolder`] installs it, and [pins](Pin) it by its digest.
//! Nothing here runs a plugin or grants it anything.

mod artifact;
mod digest;
mod download;
mod error;
mod files;
mod keys;
mod lock;
mod manifest;
mod registry;
mod source;
mod team_folder;
mod transfer;

pub use artifact::{Artifact, Kind};
pub use digest::Digest;
pub use error::Error;
pub use files::write_atomically;
pub use keys::{PrivateKey, PublicKey};
pub use lock::{LOCK_FILE, Pin, check_name};
pub use manifest::{MANIFEST_FILE, Manifest, Needs, SecretNeed, SettingNeed, setting_in};
pub use source::Source;
pub use team_folder::{FileState, TeamFolder};
pub use transfer::{Fetched, PushOptions};
