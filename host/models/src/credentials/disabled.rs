//! The functions of each cloud whose Cargo feature is off. Their errors name that feature.

use super::Credentials;
use crate::{error::SettingError, variables::Variables};

#[cfg(not(feature = "bedrock"))]
pub(crate) fn aws_credentials(_: &Variables, _region: String) -> Result<Credentials, SettingError> {
    Err(missing_feature("bedrock"))
}

#[cfg(not(feature = "bedrock"))]
pub(crate) fn aws_profile_region(_: &Variables) -> Option<String> {
    None
}

#[cfg(not(feature = "entra"))]
pub(crate) fn entra_credentials(
    _: &Variables,
    _scope: &'static str,
) -> Result<Credentials, SettingError> {
    Err(missing_feature("entra"))
}

#[cfg(not(feature = "vertex"))]
pub(crate) fn google_credentials(_: &Variables) -> Result<Credentials, SettingError> {
    Err(missing_feature("vertex"))
}

#[cfg(not(feature = "vertex"))]
pub(crate) fn google_project(_: &Variables) -> Result<String, SettingError> {
    Err(missing_feature("vertex"))
}

fn missing_feature(feature: &str) -> SettingError {
    SettingError::new("api_key", format!("is needed, or else the Cargo feature `{feature}`"))
}
