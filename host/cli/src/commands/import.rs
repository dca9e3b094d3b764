use std::{io::Write as _, path::PathBuf, process::ExitCode};

use folkmoot_autogen::{Diagnostic, translate};

use super::{read_text, write_new};
use crate::{
    Usage,
    terminal::{self, Plain},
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
        let describe = |finding: &Diagnostic| {
            let hint = finding.hint.as_ref().map(|hint| format!("\nhint: {hint}"));
            format!("{}: {finding}{}", self.file.display(), hint.unwrap_or_default())
        };
        let json = read_text(&self.file)
            .map_err(|error| Usage(format!("{}: {error}", self.file.display())))?;
        let name = std::path::absolute(&self.out)?
            .file_name()
            .map_or("team".into(), |name| name.to_string_lossy().into_owned());
        let translation = translate(&json, &name, self.team.as_deref())
            .map_err(|finding| Usage(describe(&finding)))?;

        let dotenv = translation.dotenv();
        let files = translation.files.iter().map(|file| (&*file.path, &*file.text));
        let files: Vec<_> = files.chain(dotenv.as_deref().map(|text| (".env", text))).collect();
        write_new(&self.out, &files)?;
        for (name, _) in files {
            writeln!(std::io::stdout(), "{}", Plain(&self.out.join(name).to_string_lossy()))?;
        }
        translation.warnings.iter().for_each(|finding| terminal::warning(&describe(finding)));
        translation
            .remarks
            .iter()
            .chain(&translation.notes)
            .for_each(|finding| terminal::note(&format!("note: {}", describe(finding))));
        terminal::note(&format!(
            "Check it with: folkmoot check {}",
            shlex::try_quote(&self.out.to_string_lossy())?
        ));
        Ok(ExitCode::SUCCESS)
    }
}
