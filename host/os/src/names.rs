//! The names of files, as guests and this machine write them.

use std::{
    borrow::Cow,
    path::{MAIN_SEPARATOR, Path},
};

/// Returns a path as text, with `/` between its parts on every system.
pub fn with_slashes(path: &Path) -> Cow<'_, str> {
    let text = path.to_string_lossy();
    if MAIN_SEPARATOR == '/' { text } else { text.replace(MAIN_SEPARATOR, "/").into() }
}

/// Whether this system could take the name for that of another file, or of a device. Such a name
/// would get past every rule that goes by names.
pub fn is_alias(name: &str) -> bool {
    cfg!(windows) && is_alias_on_windows(name)
}

fn is_alias_on_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_uppercase();
    let is_stream = name.contains(':');
    let is_trimmed = name.ends_with(['.', ' ']);
    // Each long name also has a short one, such as `TEAM~1.TOM`.
    let is_short = stem.chars().count() <= 8
        && stem.rsplit_once('~').is_some_and(|(_, number)| number.parse::<u32>().is_ok());
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    let is_device = matches!(&*stem, "AUX" | "CON" | "CONIN$" | "CONOUT$" | "NUL" | "PRN")
        || port.is_some_and(|port| port.chars().count() == 1 && port.starts_with(char::is_numeric));
    is_stream || is_trimmed || is_short || is_device
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_has_other_names_for_files_and_devices() {
        let aliases =
            [".env::$DATA", ".env.", ".env ", "ENV~1", "team~12.tom", "nul.txt", "Com1", "LPT²"];
        for name in aliases {
            assert!(is_alias_on_windows(name), "{name}");
        }
        for name in [".env", "null", "common.py", "notes.txt~", "a long name~1.txt", "~$a.docx"] {
            assert!(!is_alias_on_windows(name), "{name}");
        }
    }
}
