//! Tests the blocks that no command on their page uses: team files, scripts, events and plugins.

use folkmoot_distribution::Manifest;
use folkmoot_host::{Event, TeamFile};
use serde_json::{Value, json};

use super::{mock, page::Page};
use crate::support::*;

/// A `toml` block.
struct TomlBlock {
    page: String,
    /// Whether it has a title, in which case the commands of its page run it.
    is_file: bool,
    code: String,
    value: Value,
}

impl TomlBlock {
    fn all() -> Vec<Self> {
        let mut blocks = Vec::new();
        for page in Page::all() {
            for block in page.blocks.into_iter().filter(|block| block.language == "toml") {
                let value = toml::from_str(&block.code)
                    .unwrap_or_else(|error| panic!("{}: {error}", page.path));
                let is_file = block.file.is_some();
                blocks.push(Self { page: page.path.clone(), is_file, code: block.code, value });
            }
        }
        blocks
    }

    fn has(&self, key: &str) -> bool {
        self.value.get(key).is_some()
    }

    fn is_script(&self) -> bool {
        self.has("replies")
    }

    fn is_manifest(&self) -> bool {
        self.has("needs")
    }

    /// Whether it is a whole team that no command of its page runs.
    fn is_loose_team(&self) -> bool {
        !self.is_file && self.has("models") && self.has("agents")
    }
}

#[test]
fn every_plugin_manifest_is_valid() -> anyhow::Result<()> {
    let manifests: Vec<_> = TomlBlock::all().into_iter().filter(TomlBlock::is_manifest).collect();
    assert!(!manifests.is_empty());
    for block in manifests {
        block.code.parse::<Manifest>()?;
    }
    Ok(())
}

#[test]
fn every_part_of_a_team_file_fits_the_schema() -> anyhow::Result<()> {
    let schema = jsonschema::validator_for(&TeamFile::schema())?;
    for block in TomlBlock::all().iter().filter(|block| !block.is_script() && !block.is_manifest())
    {
        let validity = schema.validate(&block.value).map_err(|error| error.to_string());
        assert_eq!(validity, Ok(()), "{}: {}", block.page, block.code);
    }
    Ok(())
}

#[test]
fn every_whole_team_file_loads_and_runs() {
    let mock = mock::start();
    let teams: Vec<_> = TomlBlock::all().into_iter().filter(TomlBlock::is_loose_team).collect();
    assert!(!teams.is_empty());
    for team in teams {
        let project = Project::with_team(&team.code);
        let checked = Project::output(project.command(&["check", "."]).env("OPENAI_API_KEY", KEY));
        assert_eq!(checked.code, Some(0), "{}: {checked:?}", team.page);

        // Such a team would start a program or reach a server that the page only imagines.
        if team.has("mcp") || team.has("a2a") {
            continue;
        }
        project.write("team.toml", mock::replace_models(&team.code, &mock));
        let ran = project.cli(&["run", ".", "Begin."]);
        assert_eq!(ran.code, Some(0), "{}: {ran:?}", team.page);
    }
}

#[test]
fn every_script_gives_its_first_agent_its_message() {
    for script in TomlBlock::all().iter().filter(|block| block.is_script() && !block.is_file) {
        let replies = script.value["replies"].as_array().unwrap();
        let agent = &replies[0]["agent"];
        let ends_turn = |reply: &&Value| reply["agent"] == *agent && reply.get("calls").is_none();
        let message = replies.iter().find(ends_turn).unwrap()["text"].as_str().unwrap();
        let team = format!("max_turns = 1\nagents = [{{ name = {agent} }}]");
        let run = Project::scripted(&team, &script.code).run();
        assert_eq!(run.said(), [message], "{}", script.page);
    }
}

#[test]
fn the_events_are_as_they_are_printed() -> anyhow::Result<()> {
    for line in Page::read("docs/reference/events.md").code("json", "run_started").lines() {
        assert_eq!(json!(serde_json::from_str::<Event>(line)?), line.parse::<Value>()?);
    }
    assert_eq!(serde_json::from_str::<Event>(r#"{"type": "later", "a": 1}"#)?, Event::Unknown);
    Ok(())
}

#[test]
#[ignore = "needs python3 and PyPI"]
fn the_python_sdks_tool_builds_and_answers() {
    let project = Project::with_team("");
    project.write("lengths/plugin.py", Page::read("docs/sdks/python.md").code("python", "convert"));
    assert_succeeds(&mut project.command_with_own_env(&["plugin", "build", "lengths"]));
    assert_eq!(project.call("convert", json!({ "metres": 10 })), Ok("32.81".into()));
}

#[test]
#[ignore = "downloads Python"]
fn the_python_files_answer() {
    let project = Project::scripted(
        "max_turns = 1\nagents = [{ name = 'ann' }]",
        "replies = [{ agent = 'ann', text = 'Well hello there' }]",
    );
    let plugins = Page::read("docs/guides/plugins.md");
    project.write("plugins/shout.py", plugins.code("python", "def shout"));
    assert_eq!(project.call("shout", json!({ "text": "ha", "times": 2 })), Ok("HAHA".into()));
    project.write("plugins/sums.py", plugins.code("python", "@function_tool"));
    assert_eq!(project.call("add", json!({ "a": 40, "b": 2 })), Ok("42".into()));

    let evaluation = Page::read("docs/guides/evaluation.md");
    project.write("plugins/overlap.py", evaluation.code("python", "def overlap"));
    project.write("cases.jsonl", evaluation.code("json", "\"overlap\""));
    assert_eq!(project.cli(&["eval", ".", "cases.jsonl"]).code, Some(0));
}

#[test]
fn the_evaluation_cases_are_read_and_scored() {
    let mock = mock::start();
    let team = mock::replace_models("max_turns = 1\nagents = [{ name = 'ann' }]", &mock);
    let project = Project::with_team(&team);
    let page = Page::read("docs/guides/evaluation.md");
    project.write("cases.jsonl", page.code("json", "\"expect\""));
    // The mock calls no tool, so the cases fail. A file that cannot be read would exit with 2.
    let scored = project.cli(&["eval", ".", "cases.jsonl"]);
    assert_eq!(scored.code, Some(1), "{scored:?}");
    assert!(!scored.stderr.contains("error:"), "{scored:?}");
}
