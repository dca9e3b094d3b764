//! A run's files and variables follow it from one worker to another.

use std::{fs, path::Path};

use serde_json::json;

use super::*;

/// Returns a project in which ann works on an attached file, a person speaks, and bob looks at what she has left.
fn three_turns() -> Project {
    let team = "max_turns = 3\nagents = [{ name = 'ann', tools = ['run_code'] }, { name = 'me', kind = 'human' }, { name = 'bob', tools = ['run_code'] }]";
    let ann = "import os; os.makedirs('für alle/empty', exist_ok=True); open('für alle/big', 'ab').write(b'x' * 11_000_000); os.rename('in.txt', 'out.txt'); runs = globals().get('runs', 0) + 1; print(runs)";
    let bob = "import os; print(sorted(os.listdir()), sorted(os.listdir('für alle')), os.path.getsize('für alle/big'), open('out.txt').read())";
    let turn = |agent, code| {
        format!(
            "{{ agent = '{agent}', calls = [{{ name = 'run_code', arguments = {{ code = {} }} }}] }}, {{ agent = '{agent}', text = 'Done.' }}",
            json!(code)
        )
    };
    let project =
        Project::scripted(team, &format!("replies = [{}, {}]", turn("ann", ann), turn("bob", bob)));
    project.write("in.txt", "Hello.");
    project
}

/// Runs the team with a different worker for each half of the run, and returns the run's id.
fn run_on_two_workers(cluster: &Cluster, size: u32) -> String {
    let mut first = cluster.worker(&[]);
    let captured =
        cluster.events(&["run", ".", "Begin.", "--attach", "in.txt", "--session", "talk"]);
    assert_eq!(captured.stop(), "waiting", "{captured:?}");
    // Ann's variable has counted the runs of the session, each of which added the same bytes.
    assert_eq!(captured.results()[0].lines().next(), Some(&*(size / 11_000_000).to_string()));
    first.signal("TERM");
    first.wait();
    let _second = cluster.worker(&[]);
    let rest = cluster.events(&["resume", captured.run(), "--answer", "Go on."]);
    assert_eq!(rest.results(), [format!("['für alle', 'out.txt'] ['big', 'empty'] {size} Hello.")]);
    let folder = Path::new(captured.texts("run_started", "workspace")[0]);
    assert_eq!(fs::read_to_string(folder.join("out.txt")).unwrap(), "Hello.");
    assert!(!folder.join("in.txt").exists());
    captured.run().into()
}

#[test]
#[ignore = "needs Temporal, and downloads Python"]
fn through_a_shared_folder() {
    run_on_two_workers(&Cluster::new(three_turns()), 11_000_000);
}

#[test]
#[ignore = "needs Temporal and SeaweedFS, and downloads Python"]
fn through_a_bucket_which_is_emptied_with_the_session() {
    let mut cluster = Cluster::new(three_turns());
    let bucket = S3::start();
    cluster.project.variables = bucket.variables().into();
    let run = run_on_two_workers(&cluster, 11_000_000);
    // These are three files, and a layer and a manifest for each agent's variables.
    assert_eq!(bucket.objects(), 7);
    fs::remove_dir_all(cluster.project.path("workspaces")).unwrap();
    let next = run_on_two_workers(&cluster, 22_000_000);

    let mut local = cluster.project.command(&["run", ".", "Begin.", "--attach", "in.txt"]);
    let refused = Project::output(local.env("AWS_SECRET_ACCESS_KEY", "swordfish2"));
    refused.assert_fails(1, "cannot use the run's files in s3://chats/work spaces");
    assert!(!refused.stderr.contains(PASSWORD), "{refused:?}");
    let unset = Project::output(
        cluster.project.command(&["resume", &next]).env_remove("FOLKMOOT_WORKSPACES"),
    );
    unset.assert_fails(1, "FOLKMOOT_WORKSPACES names no bucket");

    assert_eq!(cluster.project.cli(&["runs", "delete", &run, "--conversation"]).code, Some(0));
    assert_eq!(bucket.objects(), 0);
}
