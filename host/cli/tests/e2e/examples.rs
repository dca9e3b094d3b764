//! The teams in `examples/`, on their scripted replies.

use std::fs;

use crate::support::*;

fn run(example: &str, project: &Project) -> CapturedRun {
    let team = repository().join("examples").join(example);
    let output = Project::output(&mut project.command_with_own_env(&[
        "run",
        &team.to_string_lossy(),
        "--json",
        "--workspace",
        "work",
    ]));
    assert_eq!(output.code, Some(0), "{output:?}");
    output.captured_run()
}

fn starts_with(project: &Project, file: &str, magic: &[u8]) -> bool {
    fs::read(project.path("work").join(file)).is_ok_and(|bytes| bytes.starts_with(magic))
}

#[test]
fn design_review_uses_a_plugin_in_each_role() {
    let captured = run("design-review", &Project::new());
    assert_eq!(captured.speakers(), ["PM", "Architect", "Tester", "Architect", "Tester", "PM"]);
    assert_eq!(captured.texts("speaker_selected", "by"), ["review-flow"; 6]);
    assert_has(captured.results()[0], "4.228%");
    assert_has(captured.log(), "objections: 2 before, 0 now");
    assert_eq!(captured.detail(), "PM said \"APPROVED\"");
}

#[test]
fn chat_answers_each_message_in_one_conversation() -> anyhow::Result<()> {
    let project = Project::new();
    project.write("lines", "Bergen.\nAnd in rain?\n");
    let team = repository().join("examples/chat");
    let mut command = project.command(&["chat", &team.to_string_lossy(), "--session", "trip"]);
    let output = Project::output(command.stdin(fs::File::open(project.path("lines"))?));
    assert_eq!(output.code, Some(0), "{output:?}");
    let shown = project.events(&["runs", "show", "--session", "trip"]);
    assert_eq!(shown.texts("message", "source"), ["user", "Guide", "Packer"].repeat(2));
    Ok(())
}

#[test]
fn fork_parts_from_its_source_at_its_message_and_pays_for_one_turn() {
    let project = Project::new();
    let source = run("fork", &project);
    let flags = ["--at", "2", "--speaker", "Accountant", "--say", "We have only 300."];
    let fork = project.events(&[&["fork", source.run()], &flags[..]].concat());
    assert_eq!(fork.speakers(), ["Accountant"]);
    let diff = project.cli(&["runs", "diff", source.run(), fork.run()]).stdout;
    assert_has(diff, "part in turn 2.\n\nA  Host: Take the boat.\nB  user: We have only 300.");
    let usage = &project.events(&["usage", "--by", "team"]).events[0][0];
    assert_eq!([&usage["runs"], &usage["calls"]], [2, 3]);

    project.cli(&["fork", source.run()]).assert_fails(2, "2  Host: Take the boat.");
    assert_has(
        project.cli(&["fork", source.run(), "--at", "3"]).stderr,
        "reached the team's limit",
    );
}

#[test]
fn each_pattern_has_an_example_that_runs_and_replays() -> anyhow::Result<()> {
    let expected = [
        ("graph", "Writer Facts Style Editor Writer Facts Style Editor", "complete"),
        ("hierarchy", "Scout Critic Translator Editor", "complete"),
        ("parallel", "Price Safety Chair", "complete"),
        ("planner", "Lead Lead Trains Lead Lead Buses Lead", "complete"),
        ("round-robin", "Poet Critic Poet Critic", "text"),
        ("selector", "Planner Buyer Planner", "text"),
        ("sequence", "Reader Sorter", "complete"),
        ("swarm", "Triage Billing", "handoff"),
    ];
    assert_eq!(fs::read_dir(repository().join("examples/patterns"))?.count(), expected.len());
    for (name, speakers, stop) in expected {
        let project = Project::new();
        let captured = run(&format!("patterns/{name}"), &project);
        assert_eq!(captured.speakers().join(" "), speakers);
        assert_eq!(captured.stop(), stop);
        assert_eq!(project.events(&["replay", captured.run()]).said(), captured.said());
    }
    Ok(())
}

#[test]
#[ignore = "downloads Python"]
fn sales_report_finds_the_wrong_total_fixes_its_script_and_makes_a_deck() {
    let project = Project::new();
    let captured = run("sales-report", &project);
    let failed: Vec<_> =
        captured.all("tool_result").iter().map(|result| result["is_error"] == true).collect();
    assert_eq!(failed, [false, true, false, false]);
    assert_has(captured.results()[2], "rows add up to 4,705; the report says 4,750");
    assert!(
        starts_with(&project, "sales.pptx", b"PK")
            && starts_with(&project, "sales.png", b"\x89PNG")
    );
}

#[test]
#[ignore = "downloads Python"]
fn data_analyst_makes_a_donut_chart_and_a_dashboard() {
    let project = Project::new();
    let captured = run("data-analyst", &project);
    assert_eq!(captured.speakers(), ["Analyst", "Runner", "Analyst", "Runner", "Analyst"]);
    assert_has(captured.said()[3], "Coffee leads with 46% of 9,618");
    assert!(
        starts_with(&project, "share.png", b"\x89PNG")
            && starts_with(&project, "dashboard.html", b"<!doctype html>")
    );
}

#[test]
fn long_result_shows_the_start_of_a_result_and_then_finds_its_end() {
    let captured = run("long-result", &Project::new());
    assert!(!captured.results()[0].contains("disk full"));
    assert_has(captured.results()[1], "disk full");
}
