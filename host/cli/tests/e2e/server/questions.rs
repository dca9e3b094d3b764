//! A question can be answered as soon as its event is seen.

use super::*;

/// Returns a team called `team` in which ann waits for approval, while bob speaks for an hour.
pub(super) fn busy_project() -> Project {
    let team = "name = 'team'\npattern = 'parallel'
        agents = [
            { name = 'ann', tools = ['get_state'], approve = ['get_state'] },
            { name = 'bob', model = 'slow' },
        ]
        [models.slow]\nprovider = 'scripted'\nscript = 'slow.toml'";
    let script = "replies = [
        { agent = 'ann', calls = [{ name = 'get_state' }] },
        { agent = 'ann', text = 'Booked.' },
    ]";
    let project = Project::scripted(team, script);
    project
        .write("slow.toml", "pace = '1h'\nreplies = [{ agent = 'bob', text = 'Let me think.' }]");
    project
}

pub(super) async fn approve_next(
    server: &ServeProcess,
    run: &str,
    stream: &mut OpenStream,
) -> JsonResponse {
    let question = stream.next("question").await;
    let path = format!("{run}/questions/{}", question["id"].as_str().unwrap());
    send(server.post(&path, json!({ "kind": "approve" }))).await
}

#[tokio::test]
async fn an_answer_is_taken_while_a_parallel_speaker_is_still_at_work() {
    let project = busy_project();
    let server = ServeProcess::new(&project, &[]);
    let run = server.start_run().await;
    let mut stream = OpenStream::new(&server, &run).await;
    let question = stream.next("question").await;
    let path = format!("{run}/questions/{}", question["id"].as_str().unwrap());
    let answer = async |body| send(server.post(&path, body)).await.status;

    assert_eq!(answer(json!({ "kind": "text", "content": "Yes." })).await, 409);
    assert_eq!(answer(json!({ "kind": "approve" })).await, 200);
    assert_eq!(answer(json!({ "kind": "deny" })).await, 409);
    assert_eq!(stream.next("tool_result").await["is_error"], false);
    assert_eq!(server.status(&run).await, "running");
}

#[tokio::test]
async fn an_answer_that_races_the_runs_stop_is_taken_once() {
    let project = approval_project();
    let server = ServeProcess::new(&project, &[]);
    for _ in 0..20 {
        let run = server.start_run().await;
        let mut stream = OpenStream::new(&server, &run).await;
        let answered = approve_next(&server, &run, &mut stream).await;
        assert_eq!(answered.status, 200, "{}", answered.body);
        let captured = server.events(&run).await;
        assert_eq!((captured.results().len(), captured.said()), (1, vec!["Booked."]));
    }
}
