//! The manual's team files, events and plugins.

use serde_json::{Value, json};

use super::*;

#[test]
fn every_piece_of_a_team_file_fits_the_schema_and_each_whole_one_loads() -> anyhow::Result<()> {
    let (schema, mut loaded) = (jsonschema::validator_for(&folkmoot_host::TeamFile::schema())?, 0);
    for (page, block) in pages()
        .iter()
        .flat_map(|page| blocks(page, "toml").into_iter().map(move |block| (page, block)))
    {
        let piece: Value = toml::from_str(&block)?;
        if piece.get("replies").is_some() {
            assert_eq!(
                Project::scripted("max_turns = 1\nagents = [{ name = 'Clerk' }]", &block)
                    .run()
                    .said(),
                ["We have 12."]
            );
            continue;
        }
        assert_eq!(
            schema.validate(&piece).map_err(|fault| fault.to_string()),
            Ok(()),
            "{page}: {block}"
        );
        if piece.get("models").is_some() && piece.get("agents").is_some() {
            let checked = Project::output(
                Project::with_team(&block).command(&["check", "."]).env("OPENAI_API_KEY", KEY),
            );
            assert_eq!(checked.code, Some(0), "{page}: {checked:?}");
            loaded += 1;
        }
    }
    assert!(loaded > 0);
    Ok(())
}

#[test]
fn the_events_are_as_they_are_printed() -> anyhow::Result<()> {
    for line in blocks("docs/reference/events.md", "json")[0].lines() {
        assert_eq!(
            json!(serde_json::from_str::<folkmoot_host::Event>(line)?),
            line.parse::<Value>()?
        );
    }
    assert_eq!(
        serde_json::from_str::<folkmoot_host::Event>(r#"{"type": "later", "a": 1}"#)?,
        folkmoot_host::Event::Unknown
    );
    Ok(())
}

#[test]
#[ignore = "needs every toolchain"]
fn each_sdks_tool_builds_and_answers() {
    for (language, file) in [("python", "plugin.py"), ("js", "plugin.js"), ("c", "plugin.c")] {
        let project = Project::with_team("");
        project.write(&format!("lengths/{file}"), &blocks("docs/guides/sdks.md", language)[0]);
        succeed(&mut project.online(&["plugin", "build", "lengths", "--out", "plugins"]));
        assert_eq!(
            project.call("convert", json!({ "metres": 10 })),
            Ok("32.81".into()),
            "{language}"
        );
    }
}

#[test]
#[ignore = "downloads Python"]
fn the_python_files_answer() {
    let project = Project::scripted(
        "max_turns = 1\nagents = [{ name = 'ann' }]",
        "replies = [{ agent = 'ann', text = 'Well hello there' }]",
    );
    project.write("plugins/shout.py", &blocks("docs/guides/plugins.md", "python")[0]);
    assert_eq!(project.call("shout", json!({ "text": "ha", "times": 2 })), Ok("HAHA".into()));
    project.write("plugins/overlap.py", &blocks("docs/guides/evaluation.md", "python")[0]);
    project.write("cases.jsonl", &blocks("docs/guides/evaluation.md", "json")[1]);
    assert_eq!(project.cli(&["eval", ".", "cases.jsonl"]).code, Some(0));
}
