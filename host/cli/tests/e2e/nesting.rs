//! Team files that include other team files.

use crate::support::*;

#[test]
fn an_inner_file_inherits_the_outer_files_models_and_variables() {
    let project = Project::scripted(
        "max_turns = 1\nagents = [{ name = 'in', team = 'inner' }]",
        "replies = [{ agent = 'x', text = 'hello' }]",
    );
    project.write(".env", "WHO=x");
    project.write("inner/team.toml", "max_turns = 1\nagents = [{ name = '${WHO}' }]");
    let captured = project.run();
    assert_eq!(captured.speakers(), ["x"]);
    assert_eq!(captured.said(), ["hello"]);
}

#[test]
fn nesting_that_cannot_work_is_refused_at_its_line() {
    for (team, reason) in [
        (
            "agents = [{ name = 'a', team = '.' }]",
            "team.toml:1:32: this team would be inside itself",
        ),
        ("agents = [{ name = 'a', team = 'absent.toml' }]", "team.toml:1:32: cannot read"),
        ("agents = [{ name = 'a', team = '1.toml' }]", "7.toml:1:32: teams may lie at most 8 deep"),
        (
            "agents = [{ name = 'a' }]\nsubagents = [{ name = 'b', tools = ['b'] }]",
            "2:37: `b` would be its own tool",
        ),
        (
            "agents = [{ name = 'a' }]\nsubagents = [{ name = 'b', max_tool_rounds = 0 }]",
            "2:46: `max_tool_rounds`",
        ),
        ("agents = [{ name = 'a', returns = 'all' }]", "`returns` goes only under [[subagents]]"),
    ] {
        let project = Project::scripted(team, "");
        for level in 1..=8 {
            project.write(
                &format!("{level}.toml"),
                format!("agents = [{{ name = 'a', team = '{}.toml' }}]", level + 1),
            );
        }
        project.cli(&["check", "team.toml"]).assert_fails(2, reason);
    }
}
