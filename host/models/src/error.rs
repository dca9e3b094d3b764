//! The error for an invalid setting.

/// A model has a setting that is invalid, or lacks one that it needs.
#[derive(Clone, Debug, thiserror::Error)]
#[error("`{setting}` {message}")]
pub struct SettingError {
    setting: &'static str,
    message: String,
}

impl SettingError {
    /// `message` continues a sentence that begins with the setting's name.
    pub(crate) fn new(setting: &'static str, message: impl Into<String>) -> Self {
        Self { setting, message: message.into() }
    }

    /// Returns the setting's name, as a team file spells it.
    pub fn setting(&self) -> &str {
        self.setting
    }
}
