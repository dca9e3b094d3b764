//! Resources and prompts, against the official Python SDK.

use super::sdk_server::SdkServer;
use crate::support::{Project, assert_has};

#[test]
#[ignore = "needs python3 with the mcp package"]
fn an_agent_reads_resources_and_follows_a_prompt_and_a_replay_needs_no_server() {
    let server = SdkServer::start("http");
    let team = format!(
        "max_turns = 2\nmcp.inn.url = '{}'
        [[agents]]\nname = 'ann'\ntools = ['inn/resources/*']
        prompt = 'inn/waiter'\nprompt_arguments = {{ tone = 'kind' }}\ninstructions = 'Be brief.'
        [[agents]]\nname = 'bob'\ntools = ['inn/*']",
        server.url
    );
    let script = "replies = [
        { agent = 'ann', calls = [
            { name = 'list_inn_resources' },
            { name = 'read_inn_resource', arguments = { uri = 'menu://wine/red' } },
        ] },
        { agent = 'ann', text = 'Red.' },
        { agent = 'bob', calls = [{ name = 'list_inn_resources' }] },
        { agent = 'bob', text = 'Oh.' },
    ]";
    let project = Project::scripted(&team, script);
    let output = project.cli(&["run", ".", "Begin.", "--json", "--debug"]);
    assert_has(&output.stderr, r"Be kind with guests.\n\nBe brief.");
    let run = output.captured_run();
    let results = run.results().join("\n");
    for part in ["menu://today", "menu://wine/{colour}", "A red wine.", "There is no tool"] {
        assert_has(&results, part);
    }

    assert_has(project.cli(&["mcp", "resources", "inn"]).stdout, "Today's dishes.");
    assert_has(project.cli(&["mcp", "prompts", "inn"]).stdout, "waiter  tone");
    let prompt = project.cli(&["mcp", "prompt", "inn", "waiter", "tone=a=b"]);
    assert_eq!(prompt.stdout, "Be a=b with guests.\n");
    project.cli(&["mcp", "prompts", "in"]).assert_fails(2, "did you mean `inn`?");
    project.write_scripted(&team.replace("inn/waiter", "inn/cook"));
    project.cli(&["check", ".", "--connect"]).assert_fails(2, "`folkmoot mcp prompts inn`");
    project.write_scripted(&team.replace("inn/waiter", "waiter"));
    project.cli(&["check", "."]).assert_fails(2, "`SERVER/NAME`");

    drop(server);
    project.write_scripted(&team);
    assert_eq!(project.cli(&["check", "."]).code, Some(0));
    assert_eq!(project.events(&["replay", run.run()]).stop(), "turns");
}
