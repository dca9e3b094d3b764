//! The tool `load_skill`, which offers a folder of [Agent Skills](https://agentskills.io).
//!
//! A member that has the tool sees each skill's name and description in its system prompt, and loads
//! the rest on demand. To let it run the skills' scripts too, give it a sandbox that mounts them.
//!
//! ```no_run
//! use folkmoot_host::{Host, Member, RunCode, SandboxOptions};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), folkmoot_host::Error> {
//! let host = Host::new()?;
//! let skills = host.skills("skills")?;
//! let sandbox = host.sandbox(skills.mount_in(SandboxOptions::default())?).await?;
//! let clerk = Member::new("Clerk").with_tool(skills.load_skill()).with_tool(RunCode::shell(sandbox));
//! # Ok(())
//! # }
//! ```

mod front_matter;
mod skill;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use folkmoot_core::{
    role::{Tool, ToolContext},
    types::{ToolOutput, ToolSpec},
};
use serde_json::{Value, json};

use crate::{
    error::{Error, FileError},
    files::Files,
    host::Host,
    sandbox::SandboxOptions,
};
use skill::Skill;

pub(crate) const LOAD_SKILL: &str = "load_skill";
/// The path at which scripts see the folder of skills.
const MOUNT: &str = "/skills";

/// The skills in one folder. [`Host::skills`] finds them.
#[derive(Clone, Debug)]
pub struct Skills {
    folder: PathBuf,
    skills: Vec<Arc<Skill>>,
    warnings: Vec<FileError>,
}

impl Host {
    /// Finds the skills in `folder`, each of which is a folder with a `SKILL.md`.
    ///
    /// # Errors
    ///
    /// If there is no such folder, or it has no valid skill. Otherwise an invalid skill is not an
    /// error, but one of the [warnings](Skills::warnings).
    pub fn skills(&self, folder: impl Into<PathBuf>) -> Result<Skills, Error> {
        let folder = folder.into();
        if !folder.is_dir() {
            return Err(Error::Usage(format!("there is no folder {}", folder.display())));
        }
        let mut paths = Files::Disk.list(&folder)?;
        paths.sort();
        let mut skills = Vec::new();
        let mut warnings = Vec::new();
        for path in paths.iter().filter(|path| is_skill(path)) {
            match Skill::read(path, self.protected_files()) {
                Ok(skill) => skills.push(Arc::new(skill)),
                Err(error) => warnings.push(error),
            }
        }
        if skills.is_empty() {
            return Err(warnings.into_iter().next().map_or_else(|| no_skill(&folder), Error::from));
        }
        Ok(Skills { folder, skills, warnings })
    }
}

impl Skills {
    /// The skills that were left out, and why.
    pub fn warnings(&self) -> &[FileError] {
        &self.warnings
    }

    /// Lets a sandbox's scripts read the skills, at `/skills`.
    ///
    /// # Errors
    ///
    /// If another folder is mounted there, or this one no longer exists.
    pub fn mount_in(&self, options: SandboxOptions) -> Result<SandboxOptions, Error> {
        let mounts = &options.settings.grants.mounts;
        if mounts.iter().any(|mount| Path::new(&mount.guest_path).starts_with(MOUNT)) {
            return Err(Error::Usage(format!("the skills are at {MOUNT}; choose another path")));
        }
        options.mount(MOUNT, &self.folder)
    }

    /// Returns the tool `load_skill`.
    pub fn load_skill(&self) -> impl Tool + use<> {
        let names = Vec::from_iter(self.skills.iter().map(|skill| &skill.name));
        let file = json!({
            "type": "string",
            "description": "One of the skill's other files, to read in place of its instructions.",
        });
        let parameters = json!({
            "properties": { "name": { "type": "string", "enum": names }, "file": file },
            "required": ["name"],
        });
        let description = "Gives a skill's instructions, and lists its other files.";

        let mut instructions = "You have the skills below. When one fits your task, load it with \
                                load_skill before you begin, and follow it."
            .to_owned();
        for skill in &self.skills {
            instructions += &format!("\n- {}: {}", skill.name, skill.description);
        }
        let spec = ToolSpec::new(LOAD_SKILL, description, parameters);
        LoadSkill { skills: self.skills.clone(), spec, instructions }
    }
}

fn is_skill(path: &Path) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden && path.join(skill::MAIN_FILE).is_file()
}

fn no_skill(folder: &Path) -> Error {
    Error::Usage(format!("{} has no skill, which is a folder with a SKILL.md", folder.display()))
}

struct LoadSkill {
    skills: Vec<Arc<Skill>>,
    spec: ToolSpec,
    instructions: String,
}

#[async_trait]
impl Tool for LoadSkill {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn instructions(&self) -> Option<&str> {
        Some(&self.instructions)
    }

    fn is_repeatable(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, _: &ToolContext) -> ToolOutput {
        let Some(skill) = self.skills.iter().find(|skill| arguments["name"] == skill.name) else {
            return ToolOutput::error("There is no such skill.");
        };
        let skill = Arc::clone(skill);
        let load = move || match arguments["file"].as_str() {
            None | Some("") => Ok(skill.instructions()),
            Some(file) => skill.file(file),
        };
        match tokio::task::spawn_blocking(load).await {
            Ok(Ok(text)) => ToolOutput::ok(text),
            Ok(Err(reason)) => ToolOutput::error(reason),
            Err(panic) => ToolOutput::error(panic.to_string()),
        }
    }
}
