//! A team's `users`.

use std::fs;

use super::*;

const CARD: &str = "/a2a/team/.well-known/agent-card.json";

fn limit_to(project: &Project, users: &str) {
    let team = fs::read_to_string(project.path("team.toml")).unwrap();
    let rest = &team[team.find("name = 'team'").unwrap()..];
    project.write("team.toml", format!("users = [{users}]\n{rest}"));
}

fn add_key(project: &Project, name: &str) -> String {
    project.cli(&["keys", "add", name]).stdout.trim().into()
}

#[tokio::test]
async fn to_others_the_team_does_not_exist_on_any_route() {
    let project = approval_project();
    limit_to(&project, "'ada'");
    let ada = add_key(&project, "ada");
    let bo = add_key(&project, "bo");
    let server = ServeProcess::new(&project, &[]);
    let get = |path: &str, key: &str| send(server.request(Method::GET, path).bearer_auth(key));

    for path in ["/v1/teams", "/v1/models", "/a2a"] {
        for (key, is_listed) in [(&*ada, true), (TOKEN, true), (&*bo, false)] {
            assert_eq!(get(path, key).await.body.to_string().contains("\"team\""), is_listed);
        }
    }
    for path in ["/v1/models/team", CARD] {
        assert_eq!(get(path, &ada).await.status, 200);
        let absent = get(&path.replace("team", "absent"), &bo).await.body.to_string();
        assert_eq!(get(path, &bo).await.body.to_string(), absent.replace("absent", "team"));
    }
    assert_eq!(send(server.request(Method::GET, CARD)).await.status, 404);

    let messages = json!([{ "role": "user", "content": "Begin." }]);
    for (path, body) in [
        ("/v1/runs", json!({ "team": "team", "task": "Begin." })),
        ("/v1/chat/completions", json!({ "model": "team", "messages": messages })),
        ("/v1/responses", json!({ "model": "team", "input": "Begin." })),
        ("/a2a/team", json!({ "jsonrpc": "2.0", "id": 1, "method": "ListTasks", "params": {} })),
    ] {
        let request = server.request(Method::POST, path).bearer_auth(&bo).json(&body);
        assert_eq!(send(request).await.status, 404, "{path}");
    }
    assert_eq!(project.cli(&["runs", "list", "--json"]).stdout.trim(), "[]");
}

#[tokio::test]
async fn someone_who_is_removed_can_read_their_run_and_only_an_admin_can_go_on_with_it() {
    let project = approval_project();
    limit_to(&project, "'ada', 'a-colleague'");
    let ada = add_key(&project, "ada");
    let post = |server: &ServeProcess, path: &str, body: Value| {
        send(server.request(Method::POST, path).bearer_auth(&ada).json(&body))
    };
    let server = ServeProcess::new(&project, &[]);
    let run =
        run_path(&post(&server, "/v1/runs", json!({ "team": "team", "task": "Go." })).await.body);
    let question = question_path(&run, &server.events(&run).await);
    assert_lacks(project.stored(), "a-colleague");

    // A new server has only the new version of the team, which must still fit the run.
    drop(server);
    limit_to(&project, "");
    let server = ServeProcess::new(&project, &[]);
    let approval = json!({ "kind": "approve" });
    for (path, body) in [
        (question.clone(), approval.clone()),
        (format!("{run}/resume"), json!({})),
        (format!("{run}/fork"), json!({ "at": 1 })),
        (format!("{run}/messages"), json!({ "content": "More." })),
    ] {
        assert_eq!(post(&server, &path, body).await.status, 404, "{path}");
    }
    assert_eq!(send(server.request(Method::GET, &run).bearer_auth(&ada)).await.status, 200);
    assert_eq!(send(server.post(&question, approval)).await.status, 200);
}

#[test]
fn an_inner_team_cannot_have_users() {
    let project = Project::with_team("agents = [{ name = 'inner', team = 'inner.toml' }]");
    project.write("inner.toml", "users = ['ada']\nagents = [{ name = 'ann', kind = 'human' }]");
    project.cli(&["check", "."]).assert_fails(2, "`users` cannot limit an inner team");
}
