//! `[skills]` and the tool `load_skill`.

use std::{fs, os::unix::fs::symlink};

use folkmoot_host::ModelReply;
use serde_json::json;

use crate::support::*;

const TEAM: &str = "max_turns = 1
agents = [{ name = 'ann', tools = ['load_skill'], after_tools = 'result' }]
skills.path = 'skills'";
const SCRIPT: &str = "replies = [{ agent = 'ann', calls = [{ name = 'load_skill', arguments = { name = 'haiku' } }] }]";

/// Returns a project with one skill, in a file that Windows has saved.
fn project() -> Project {
    let project = Project::scripted(TEAM, SCRIPT);
    let skill =
        "\u{feff}---\nname: haiku\ndescription: >\n  Writes\n  poems.\n---\n\nCount syllables.\n";
    project.write("skills/haiku/SKILL.md", skill.replace('\n', "\r\n"));
    project
}

#[tokio::test]
async fn a_model_sees_only_a_skills_description_until_it_loads_it() -> anyhow::Result<()> {
    let project = project();
    let skills = host().skills(project.path("skills"))?;
    let load = call("load_skill", json!({ "name": "haiku" }));
    let ann = scripted("ann", [load, ModelReply::new("Done.")]).with_tool(skills.load_skill());
    let captured = run_team(team([ann]).max_turns(1)).await;

    let first_request = captured.requests[0].to_string();
    assert_has(&first_request, "- haiku: Writes poems.");
    assert!(!first_request.contains("syllables"));
    assert_eq!(captured.results(), ["Count syllables."]);
    Ok(())
}

#[test]
fn a_skills_files_can_be_read_and_no_others() -> anyhow::Result<()> {
    let project = project();
    project.write("skills/haiku/references/seasons.md", "Snow means winter.");
    for name in ["skills/haiku/.notes", "skills/haiku/prod.env", "private.md"] {
        project.write(name, "hunter2");
    }
    symlink("../../private.md", project.path("skills/haiku/link.md"))?;
    let load = |file: &str| project.call("load_skill", json!({ "name": "haiku", "file": file }));

    assert_has(load("").unwrap_or_default(), "files: references/seasons.md. ");
    for file in ["references/seasons.md", "/skills/haiku/references/seasons.md"] {
        assert_eq!(load(file).as_deref(), Ok("Snow means winter."));
    }
    for file in [".notes", "prod.env", "link.md", "../../private.md"] {
        assert_has(load(file).expect_err(file), "has no file");
    }
    Ok(())
}

#[test]
fn each_way_to_write_a_text_in_the_front_matter_gives_the_same() {
    let project = project();
    for value in [
        "Needs: it's café time",
        "Needs: it's\n  café time",
        ">-\n  Needs: it's\n\n  café time",
        "| # a comment\n  Needs: it's\n  café time",
        "'Needs: it''s café time' # a comment",
        "\"Needs:\\nit's\n  caf\\u00e9 time\"",
        "*needs",
    ] {
        let others = "metadata:\n  name: &needs \"Needs: it's café time\"\nallowed-tools: [Read]";
        let keys = format!("{others}\ncompatibility: {value}\nname: haiku\ndescription: 575");
        project.write("skills/haiku/SKILL.md", format!("\n---\n{keys}\n--- \nCount."));
        let loaded = project.call("load_skill", json!({ "name": "haiku" }));
        assert_eq!(loaded.as_deref(), Ok("Count.\n\n[Compatibility: Needs: it's café time]"));
    }
}

#[test]
fn an_invalid_skill_is_named_and_left_out() {
    let project = project();
    let invalid = [
        ("plain", "# No front matter", "must start with a line of `---`"),
        ("open", "---\nname: open\n", "must end with a line of `---`"),
        ("bare", "---\n---", "has no `name`"),
        ("list", "\n---\nname: list\ndescription: [x]\n---", "line 4"),
        ("mute", "---\nname: mute\n---", "has no `description`"),
        ("moved", "---\nname: other\ndescription: x\n---", "must be its folder's name, `moved`"),
        ("a--b", "---\nname: a--b\ndescription: x\n---", "single hyphens"),
    ];
    for (name, text, _) in invalid {
        project.write(&format!("skills/{name}/SKILL.md"), text);
    }
    let output = project.cli(&["check", "."]);
    assert_eq!(output.code, Some(0), "{output:?}");
    for (name, _, reason) in invalid {
        assert_has(&output.stderr, &format!("{name}/SKILL.md"));
        assert_has(&output.stderr, reason);
        assert!(project.call("load_skill", json!({ "name": name })).is_err());
    }
}

#[test]
fn a_run_replays_without_the_skills_that_a_new_run_needs() -> anyhow::Result<()> {
    let project = project();
    let captured = project.run();
    fs::remove_dir_all(project.path("skills/haiku"))?;
    assert_eq!(project.events(&["replay", captured.run()]).said(), ["Count syllables."]);
    project.cli(&["check", "."]).assert_fails(2, "has no skill");
    Ok(())
}

#[test]
#[ignore = "downloads Python"]
fn the_examples_script_runs_in_the_sandbox() {
    let team = repository().join("examples/expenses");
    let project = Project::new();
    let run = ["run", &team.to_string_lossy(), "--json"];
    let captured = Project::output(&mut project.command_with_own_env(&run)).captured_run();
    assert_has(captured.results()[0], "scripts/allowance.py");
    assert_eq!(captured.results()[1], "3 days in Norway: 225 euros");
}
