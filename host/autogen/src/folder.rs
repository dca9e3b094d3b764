//! What all the teams of one export share, and the files that come of them.

use crate::{
    File, TEAM_FILE, Translation,
    annotate::annotate,
    finding::Findings,
    function::Functions,
    json::{Node, Result},
    model::Models,
    names::{Names, slug},
    secrets::Secrets,
    team::Team,
    writer::Writer,
};

pub(crate) struct Folder {
    pub(crate) functions: Functions,
    pub(crate) secrets: Secrets,
    /// Of plugins and MCP servers, which an agent's `tools` names alike.
    pub(crate) sources: Names,
    models: Models,
    file_names: Names,
    nested: Vec<(String, Team)>,
    schemas: Vec<File>,
}

impl Default for Folder {
    fn default() -> Self {
        Self {
            functions: Functions::default(),
            secrets: Secrets::default(),
            sources: Names::without(&["sandbox", "program"]),
            models: Models::default(),
            file_names: Names::without(&["team"]),
            nested: Vec::new(),
            schemas: Vec::new(),
        }
    }
}

impl Folder {
    /// Gives the name of the client's `[models]` table.
    pub(crate) fn add_model(&mut self, client: &Node, stream: bool) -> Result<String> {
        self.models.add(client, stream, &mut self.secrets)
    }

    /// Gives the path of the team's file.
    pub(crate) fn add_team(&mut self, name: &str, team: Team) -> String {
        let path = format!("{}.toml", self.file_names.claim(&slug(name, "team")));
        self.nested.push((path.clone(), team));
        path
    }

    /// Gives the path of the schema's file. TOML could not hold it, for want of a null.
    pub(crate) fn add_schema(&mut self, name: &str, schema: &Node) -> String {
        let path = format!("{}.schema.json", self.file_names.claim(&slug(name, "answer")));
        self.schemas.push(File::whole(
            path.clone(),
            format!("{:#}\n", schema.value),
            &schema.place,
        ));
        path
    }

    pub(crate) fn finish(self, team: Team, findings: &Findings) -> Translation {
        let warnings = findings.warnings.take();
        let remarks = findings.remarks.take();
        let notes = findings.notes.take();
        let mut writer = Writer::default();
        team.write(&mut writer, Some(&self.models), &self.functions);

        let mut files = vec![writer.finish(TEAM_FILE.into())];
        for (path, team) in self.nested {
            let mut writer = Writer::default();
            writer.comment("A team within team.toml, which has its models.");
            team.write(&mut writer, None, &self.functions);
            files.push(writer.finish(path));
        }
        annotate(&mut files, warnings.iter().chain(&remarks).chain(&notes));
        files.extend(self.functions.into_files().into_iter().chain(self.schemas));
        Translation { files, warnings, remarks, notes, secrets: self.secrets.into_values() }
    }
}
