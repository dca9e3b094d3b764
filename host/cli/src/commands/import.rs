//! `folkmoot import`.

use std::{io::Write as _, path::PathBuf, process::ExitCode};

use folkmoot_autogen::{Diagnostic, translate};

use crate::{
    exit::UsageError,
    files::{NewFile, read_text, write_new},
    terminal::{self, Escaped},
};

/// Rewrite an AutoGen team as team.toml and its tools' files
#[derive(clap::Args)]
pub(crate) struct Import {
    /// The JSON of dump_component(), or of AutoGen Studio
    file: PathBuf,

    /// The folder to write it in, which is made if need be
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// Which of a gallery's teams
    #[arg(long, value_name = "LABEL")]
    team: Option<String>,
}

impl Import {
    pub(crate) fn execute(self) -> anyhow::Result<ExitCode> {
        let json = read_text(&self.file)
            .map_err(|error| UsageError(format!("{}: {error}", self.file.display())))?;
        let folder = std::path::absolute(&self.out)?;
        let name = folder.file_name().unwrap_or("team".as_ref()).to_string_lossy();
        let translation = translate(&json, &name, self.team.as_deref())
            .map_err(|diagnostic| UsageError(self.describe(&diagnostic)))?;

        let mut files: Vec<_> = translation
            .files
            .iter()
            .map(|file| NewFile { name: &file.path, text: &file.text })
            .collect();
        let dotenv = translation.dotenv();
        if let Some(text) = &dotenv {
            files.push(NewFile { name: ".env", text });
        }
        write_new(&self.out, &files)?;

        for file in files {
            writeln!(
                std::io::stdout(),
                "{}",
                Escaped(&self.out.join(file.name).to_string_lossy())
            )?;
        }
        for warning in &translation.warnings {
            terminal::warning(&self.describe(warning));
        }
        for note in translation.remarks.iter().chain(&translation.notes) {
            terminal::note(&format!("note: {}", self.describe(note)));
        }
        let out = self.out.to_string_lossy();
        terminal::note(&format!("Check it with: folkmoot check {}", shlex::try_quote(&out)?));
        Ok(ExitCode::SUCCESS)
    }

    fn describe(&self, diagnostic: &Diagnostic) -> String {
        let mut text = format!("{}: {diagnostic}", self.file.display());
        if let Some(hint) = &diagnostic.hint {
            text += &format!("\nhint: {hint}");
        }
        text
    }
}
