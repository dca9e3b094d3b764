//! The planner pattern in team files. Its behaviour is tested in `host/core/tests/turn_loop`.

use crate::support::*;

#[test]
fn a_mistake_in_a_planners_settings_is_refused_at_its_line() {
    for (text, reason) in [
        (
            "pattern = 'planner'\nplanner.max_steps = 0",
            "team.toml:3:21: `max_steps` must be at least 1",
        ),
        ("pattern = 'planner'\nplanner.model = 'big'", "there is no model `big`"),
        ("pattern = 'planner'\nplanner.name = 'user'", "`name` cannot be empty or `user`"),
        ("pattern = 'planner'\nplanner.name = 'Ann'", "the planner's lead is called `Ann` too"),
        ("planner.approve = true", "this pattern has no planner"),
    ] {
        Project::scripted(&format!("agents = [{{ name = 'ann' }}]\n{text}"), "")
            .cli(&["check", "."])
            .assert_fails(2, reason);
    }
    Project::scripted("pattern = 'planner'", "").cli(&["check", "."]).assert_fails(2, "no agents");
}

#[test]
fn a_diagram_shows_the_lead_between_the_task_and_the_members() {
    let project = Project::scripted("pattern = 'planner'\nagents = [{ name = 'ann' }]", "");
    let diagram = project.cli(&["diagram", "."]).stdout;
    for line in ["a1[\"Lead\"]", "atask --> a1", "a1 <-->|\"step\"| a0"] {
        assert_has(&diagram, line);
    }
}

#[test]
fn a_plan_is_shown_and_waits_for_approval() {
    let project = Project::scripted(
        "pattern = 'planner'\nplanner = { name = 'Boss', approve = true }\nagents = [{ name = 'ann' }]",
        r#"replies = [{ agent = "Boss", text = "None." }, { agent = "Boss", text = "1. Ask.\n2. Tell." }]"#,
    );
    let output = project.cli(&["run", ".", "Begin."]);
    assert_eq!(output.code, Some(3), "{output:?}");
    assert_has(format!("{}{}", output.stdout, output.stderr), "2. Tell.");
}
