//! A served team as a remote member of another team, and as an entry in the registry.

use super::*;

#[test]
fn a_remote_member_continues_its_task_and_is_not_asked_again_by_a_replay() {
    let remote = approval_project();
    let server = ServeProcess::new(&remote, &[]);
    let team = format!(
        "max_turns = 3\nagents = [{{ name = 'far', a2a = 'booking' }}, {{ name = 'boss' }}]\na2a.booking = {{ url = '{}/a2a/team', token = '{TOKEN}' }}",
        server.url
    );
    let project = Project::scripted(&team, "replies = [{ agent = 'boss', text = 'approve' }]");
    let captured = project.run();
    assert_has(captured.said()[0], "Waiting for approval of ann's call");
    assert_eq!(captured.said()[2], "Booked.");
    assert_eq!(remote.cli(&["runs", "list"]).stdout.lines().count(), 1);
    assert!(!project.stored().contains(TOKEN));

    drop(server);
    assert_eq!(project.events(&["replay", captured.run()]).said(), captured.said());
    assert_has(project.run().said()[0], "far could not take its turn: The remote agent failed");
}

#[test]
fn an_agent_finds_a_team_by_its_skill_and_delegates_to_it() {
    let remote = Project::scripted(
        "name = '翻译 desk'\ndescription = 'Translates texts.'\nmax_turns = 1\nagents = [{ name = 'ann' }]",
        "replies = [{ agent = 'ann', text = 'Bonjour.' }]",
    );
    remote.write(
        "other/team.toml",
        "description = 'Books trips.'\nagents = [{ name = 'me', kind = 'human' }]",
    );
    let server = ServeProcess::new(&remote, &[]);
    let calls = "{ name = 'find_agents', arguments = { skill = 'translate' } },
                 { name = 'delegate', arguments = { agent = '翻译 desk', message = 'Hello.' } },
                 { name = 'delegate', arguments = { agent = 'http://elsewhere.invalid', message = 'Hello.' } }";
    let team = format!(
        "max_turns = 1\nagents = [{{ name = 'ann', tools = ['all/*'], after_tools = 'result', max_parallel_calls = 1 }}]
         a2a.all = {{ registry = '{}/a2a', token = '{TOKEN}' }}",
        server.url
    );
    let captured =
        Project::scripted(&team, &format!("replies = [{{ agent = 'ann', calls = [{calls}] }}]"))
            .run();
    let [found, delegated, refused] = captured.results()[..] else { panic!("{captured:?}") };
    assert!(found.contains("翻译 desk") && !found.contains("trips"), "{found}");
    assert_has(delegated, "Bonjour.");
    assert_has(refused, "the registry has no agent");
}

#[tokio::test]
async fn a_file_that_the_team_cannot_use_is_an_invalid_parameter() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    let parts = json!([{ "text": "Read it." }, { "raw": "AAAA", "filename": "zeros.bin" }]);
    let message = json!({ "messageId": "1", "role": "ROLE_USER", "parts": parts });
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": { "message": message } });
    let reply = send(server.post("/a2a/team", call).header("a2a-version", "1.0")).await.body;
    assert_eq!(reply["error"]["code"], -32602, "{reply}");
    assert_has(reply["error"]["message"].to_string(), "cannot attach `zeros.bin`");
}

#[tokio::test]
async fn a_card_that_anyone_may_read_does_not_hold_the_task() {
    let project = Project::with_team(
        "name = 'team'\ntask = 'Audit ACME.'\nagents = [{ name = 'me', kind = 'human' }]",
    );
    let server = ServeProcess::new(&project, &[]);
    let card =
        send(server.request(Method::GET, "/a2a/team/.well-known/agent-card.json")).await.body;
    assert!(card["name"] == "team" && !card.to_string().contains("ACME"), "{card}");
}
