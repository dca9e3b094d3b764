//! The routes of runs.

use super::*;

#[tokio::test]
async fn a_reader_that_reconnects_anywhere_loses_and_repeats_nothing() {
    let project = cautious();
    let served = Served::new(&project, &[]);
    let run = served.begin().await;
    let (parked_ids, parked) = served.follow(&run, "").await;
    assert_eq!(
        (parked.stop(), served.follow(&run, parked_ids.last().unwrap()).await.0.len()),
        ("waiting", 0)
    );

    let question = format!("{run}/questions/{}", parked.texts("question", "id")[0]);
    assert_eq!(
        answer(served.post(&question, json!({ "kind": "text", "content": "yes" }))).await.0,
        409
    );
    assert_eq!(answer(served.post(&question, json!({ "kind": "approve" }))).await.0, 200);
    let (_, rest) = served.follow(&run, parked_ids.last().unwrap()).await;
    let (ids, whole) = served.follow(&run, "").await;
    assert_eq!([&parked.events[..parked.events.len() - 1], &rest.events].concat(), whole.events);
    assert_eq!(whole.events, project.events(&["runs", "show"]).events);
    for (index, id) in ids.iter().enumerate() {
        assert_eq!(served.follow(&run, id).await.1.events, whole.events[index + 1..]);
    }
    assert_eq!(answer(served.get(&run)).await.1["answer"], "Booked.");
    assert_eq!(
        answer(served.get(&format!("{run}/request?step=1/@ann/0"))).await.1["messages"][0]["content"],
        "Begin."
    );
}

#[tokio::test]
async fn a_reader_that_reads_nothing_stalls_no_run_and_still_gets_it_all() {
    let replies: Vec<_> =
        (0..150).map(|turn| format!("{{ agent = 'ann', text = '{turn:.<25000}' }}")).collect();
    let project = Project::scripted(
        "name = 'team'\nmax_turns = 150\nagents = [{ name = 'ann' }]",
        &format!("replies = [{}]", replies.join(",")),
    );
    let served = Served::new(&project, &[]);
    let run = served.begin().await;
    let idle = served.get(&format!("{run}/events")).send().await.unwrap();
    served.until("/v1/runs", r#""status":"turns""#).await;
    let text = idle.text().await.unwrap();
    let ids: Vec<_> =
        text.lines().filter_map(|line| line.strip_prefix("id: ")?.parse::<u32>().ok()).collect();
    assert_eq!(ids, Vec::from_iter(1..=452));
}

#[tokio::test]
async fn a_repeated_start_is_harmless_even_after_a_restart() {
    let model = Server::new(["a", "b"].map(Reply::text));
    let project = on(&model, "max_turns = 1");
    let start = async |served: &Served, key: &str| {
        let (status, run) = answer(
            served
                .post("/v1/runs", json!({ "team": "team", "task": "Begin." }))
                .header("idempotency-key", key),
        )
        .await;
        served.follow(&format!("/v1/runs/{}", run["id"].as_str().unwrap()), "").await;
        (status, run["id"].clone())
    };
    let served = Served::new(&project, &[]);
    let (one, other) = tokio::join!(start(&served, "k"), start(&served, "k"));
    assert_eq!((one.0 + other.0, &one.1), (201 + 200, &other.1));
    drop(served);
    let served = Served::new(&project, &[]);
    assert_eq!(
        (start(&served, "k").await, start(&served, "l").await.0, model.requests().len()),
        ((200, one.1), 201, 2)
    );
}

#[tokio::test]
async fn runs_past_the_limit_queue_and_past_the_queue_are_refused() {
    let model = Server::new([Reply::Silence, Reply::text("second")]);
    let project = on(&model, "max_turns = 1");
    let served = Served::new(&project, &["--max-runs", "1", "--max-queued", "1"]);
    let first = served.begin().await;
    model.next_request();
    let second = served.begin().await;
    assert_eq!(
        answer(served.post("/v1/runs", json!({ "team": "team", "task": "Begin." }))).await.0,
        429
    );
    assert_eq!([served.status(&first).await, served.status(&second).await], ["running", "queued"]);
    served.until("/metrics", "folkmoot_runs{state=\"queued\"} 1\n").await;

    assert_eq!(
        answer(served.post(&format!("{first}/cancel"), json!({}))).await.1["status"],
        "cancelled"
    );
    assert_eq!(served.follow(&second, "").await.1.said(), ["second"]);
    let older = answer(served.get(&format!("/v1/runs?before={}", &second[9..]))).await.1;
    assert_eq!(json!([older["runs"][0]["id"], older["runs"][1]]), json!([first[9..], null]));
}

#[tokio::test]
async fn a_parked_run_can_be_cancelled_and_a_busy_conversation_is_a_conflict() {
    let project = cautious();
    let served = Served::new(&project, &[]);
    let run = served.begin().await;
    served.follow(&run, "").await;
    assert_eq!(
        answer(served.post(&format!("{run}/cancel"), json!({}))).await.1["status"],
        "cancelled"
    );

    let model = Server::new([Reply::Silence]);
    let project = on(&model, "");
    let served = Served::new(&project, &[]);
    for expected in [201, 409] {
        assert_eq!(
            answer(
                served
                    .post("/v1/runs", json!({ "team": "team", "task": "Begin.", "session": "s" }))
            )
            .await
            .0,
            expected
        );
    }
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn files_go_into_a_runs_workspace_and_only_its_own_come_out() {
    let code = "text = open('in.txt').read(); open('out.html', 'w').write(text.upper())";
    let team = "name = 'team'\nmax_turns = 1\nagents = [{ name = 'ann', tools = ['run_code'], after_tools = 'result' }]";
    let project = Project::scripted(
        team,
        &format!(
            "replies = [{{ agent = 'ann', calls = [{{ name = 'run_code', arguments = {{ code = {code:?} }} }}] }}]"
        ),
    );
    let served = Served::start(
        project.online(&["serve", ".", "--listen", "127.0.0.1:0"]).env("FOLKMOOT_TOKEN", TOKEN),
    );
    let upload = async |name| {
        answer(served.post("/v1/runs", json!({ "team": "team", "task": "Shout.", "files": [{ "name": name, "data": "aGk=" }] }))).await
    };
    assert_eq!(upload("../team.toml").await.0, 422);
    let (run, other) = (
        format!("/v1/runs/{}", upload("in.txt").await.1["id"].as_str().unwrap()),
        served.begin().await,
    );
    served.follow(&run, "").await;
    assert_has(served.follow(&other, "").await.1.said()[0], "No such file");

    let response = served.get(&format!("{run}/files/out.html")).send().await.unwrap();
    assert_eq!(response.headers()["content-type"], "application/octet-stream");
    assert_eq!(response.text().await.unwrap(), "HI");
    let written = project.path(&format!("workspaces/{}/out.html", &run[9..]));
    std::fs::remove_file(&written)
        .and_then(|()| std::os::unix::fs::symlink(project.path("team.toml"), &written))
        .unwrap();
    for path in [
        format!("{other}/files/out.html"),
        format!("{run}/files/..%2F..%2Fteam.toml"),
        format!("{run}/files/out.html"),
    ] {
        assert_eq!(answer(served.get(&path)).await.0, 404, "{path}");
    }
}
