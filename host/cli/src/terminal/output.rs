//! Writes rendered events to stdout.

use std::io::{self, Write as _};

pub(super) enum Output {
    Json(String),
    /// Text with colours, which are removed unless stdout is a terminal.
    Styled(String),
}

impl Output {
    pub(super) fn write(&self) -> io::Result<()> {
        match self {
            Self::Json(lines) => io::stdout().write_all(lines.as_bytes()),
            Self::Styled(text) => {
                let mut stdout = anstream::stdout();
                stdout.write_all(text.as_bytes())?;
                stdout.flush()
            }
        }
    }

    /// Whether [`write`](Self::write) could have to wait for the reader.
    pub(super) fn may_block(&self) -> bool {
        let (Self::Json(text) | Self::Styled(text)) = self;
        !folkmoot_os::console::stdout_has_room(text.len())
    }
}
