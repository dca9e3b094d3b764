//! The team folder, while the translation fills it in. It holds what all the teams of an export share.

use crate::{
    annotate::annotate,
    diagnostic::Diagnostics,
    file::File,
    function::Functions,
    json::{Node, Result},
    model::Models,
    names::{UniqueNames, slug},
    secrets::Secrets,
    team_file::TeamFile,
    translation::{TEAM_FILE, Translation},
    writer::Writer,
};

pub(crate) struct Folder {
    pub(crate) functions: Functions,
    pub(crate) secrets: Secrets,
    /// Plugins and MCP servers share one set of names, because an agent's `tools` can name either.
    pub(crate) tool_sources: UniqueNames,
    models: Models,
    file_names: UniqueNames,
    inner_teams: Vec<InnerTeam>,
    schemas: Vec<File>,
}

struct InnerTeam {
    path: String,
    team: TeamFile,
}

impl Default for Folder {
    fn default() -> Self {
        Self {
            functions: Functions::default(),
            secrets: Secrets::default(),
            tool_sources: UniqueNames::with_reserved(&["sandbox", "program"]),
            models: Models::default(),
            file_names: UniqueNames::with_reserved(&["team"]),
            inner_teams: Vec::new(),
            schemas: Vec::new(),
        }
    }
}

impl Folder {
    /// Returns the name of the client's `[models]` table.
    pub(crate) fn add_model(&mut self, client: &Node, stream: bool) -> Result<String> {
        self.models.add(client, stream, &mut self.secrets)
    }

    /// Returns the path of the team's file.
    pub(crate) fn add_inner_team(&mut self, name: &str, team: TeamFile) -> String {
        let path = format!("{}.toml", self.file_names.allocate(&slug(name, "team")));
        self.inner_teams.push(InnerTeam { path: path.clone(), team });
        path
    }

    /// Returns the path of the schema's file. A schema needs a JSON file because TOML has no null.
    pub(crate) fn add_schema(&mut self, name: &str, schema: &Node) -> String {
        let path = format!("{}.schema.json", self.file_names.allocate(&slug(name, "answer")));
        let text = format!("{:#}\n", schema.value);
        self.schemas.push(File::from_one_place(path.clone(), text, &schema.place));
        path
    }

    pub(crate) fn finish(self, outermost: TeamFile, diagnostics: &Diagnostics) -> Translation {
        let mut writer = Writer::default();
        outermost.write(&mut writer, Some(&self.models), &self.functions);
        let mut files = vec![writer.finish(TEAM_FILE.into())];
        for InnerTeam { path, team } in self.inner_teams {
            let mut writer = Writer::default();
            writer.comment("A team within team.toml, which has its models.");
            team.write(&mut writer, None, &self.functions);
            files.push(writer.finish(path));
        }

        let warnings = diagnostics.warnings.take_distinct();
        let remarks = diagnostics.remarks.take_distinct();
        let notes = diagnostics.notes.take_distinct();
        annotate(&mut files, warnings.iter().chain(&remarks).chain(&notes));
        files.extend(self.functions.into_files());
        files.extend(self.schemas);
        Translation { files, warnings, remarks, notes, secrets: self.secrets.into_values() }
    }
}
