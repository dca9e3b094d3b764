//! Sessions that the command continues across processes.

use crate::support::*;

#[test]
fn a_task_that_the_server_rejected_is_dropped_and_the_command_shows_its_request() {
    let server = ModelServer::new([
        Reply::text("one"),
        Reply::error(400, "Filtered."),
        Reply::text("three"),
    ]);
    let project = Project::with_team(&server.team("max_turns = 1", ""));
    let [_, rejected, _] = ["One.", "FORBIDDEN", "Three."]
        .map(|task| project.events(&["run", ".", task, "--session", "s"]));
    let requests = server.requests();
    assert_eq!(lines(&requests[2]), ["user: One.", "assistant: one", "user: Three."]);
    assert_has(rejected.detail(), "(step 1/@ann/0)");
    let shown = project.cli(&["runs", "show", rejected.run(), "--request", "1/@ann/0"]).stdout;
    assert_eq!(shown.parse::<serde_json::Value>().ok().as_ref(), Some(&requests[1]));
}

#[test]
fn runs_that_no_model_sees_are_not_read() {
    let team = |context| format!("max_turns = 1\nagents = [{{ name = 'ann', {context} }}]");
    let script = "replies = [{ agent = 'ann', text = 'ok' }]";
    let project = Project::scripted(&team("context = { last = 2 }"), script);
    let run = || project.events(&["run", ".", "Hi.", "--session", "s"]);
    for _ in 0..20 {
        assert_eq!(run().stop(), "turns");
    }
    let damage = "DELETE FROM records WHERE run = (SELECT min(run) FROM records)";
    project.alter_store(damage, damage);
    assert_eq!(run().stop(), "turns");
    project.write_scripted(&team("instructions = 'Sees it all.'"));
    assert_has(run().detail(), "is damaged");
}
