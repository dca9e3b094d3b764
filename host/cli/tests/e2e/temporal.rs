//! Runs on a real Temporal server, with real workers.
#![expect(clippy::unwrap_used, reason = "a failure here is a failed test")]

mod connecting;
mod control;
mod failures;
mod files;

use crate::support::*;

/// A project whose commands go through a Temporal server of its own.
struct Cluster {
    project: Project,
    server: TemporalServer,
}

impl Cluster {
    fn new(project: Project) -> Self {
        Self { project, server: TemporalServer::new() }
    }

    fn worker(&self, flags: &[&str]) -> Daemon {
        self.server.worker(&self.project, flags)
    }

    fn events(&self, arguments: &[&str]) -> CapturedRun {
        self.project.events(&[arguments, &["--temporal", &self.server.address]].concat())
    }

    fn run(&self) -> CapturedRun {
        self.events(&["run", ".", "Begin."])
    }

    /// Starts a run, and returns the process that follows it and the run's id.
    fn start_run(&self) -> (Daemon, String) {
        let follower = Daemon::start(&mut self.project.command(&[
            "run",
            ".",
            "Begin.",
            "--json",
            "--temporal",
            &self.server.address,
        ]));
        follower.wait_for_output("run_started");
        let id = follower.output().split(r#""run":""#).nth(1).unwrap()[..20].to_owned();
        (follower, id)
    }

    fn history(&self, run: &str) -> String {
        self.server.cli(&format!("workflow show --detailed --workflow-id folkmoot-{run}"))
    }

    fn wait_for_status(&self, run: &str, status: &str) {
        let describe = || {
            self.server
                .cli(&format!("workflow describe --output json --workflow-id folkmoot-{run}"))
        };
        assert!(
            wait_until(|| describe().contains(&format!("WORKFLOW_EXECUTION_STATUS_{status}"))),
            "{}",
            describe()
        );
    }
}

/// Returns a project with a team called `team`, in which ann counts from 1 to `turns`.
fn counting(turns: u32) -> Project {
    let script: String = (1..=turns)
        .map(|turn| format!("[[replies]]\nagent = 'ann'\ntext = 'Count {turn}'\n"))
        .collect();
    Project::scripted(
        &format!("name = 'team'\nmax_turns = {turns}\nagents = [{{ name = 'ann' }}]"),
        &script,
    )
}

#[test]
#[ignore = "needs Temporal"]
fn a_long_run_matches_a_local_one_and_its_workflow_continues_as_new_and_holds_no_messages() {
    let project = counting(210);
    // Each turn then outlasts a worker's time slice, and so is an activity of its own.
    let script = std::fs::read_to_string(project.path("script.toml")).expect("a script");
    project.write("script.toml", format!("pace = '50ms'\n{script}"));
    let cluster = Cluster::new(project);
    let _workers = [cluster.worker(&[]), cluster.worker(&[])];
    let captured = cluster.run();
    let local = counting(210).run();
    assert_eq!(captured.said(), local.said());
    assert_eq!(captured.end(), local.end());
    assert_eq!(captured.events, cluster.project.events(&["runs", "show", captured.run()]).events);
    assert_eq!(cluster.project.events(&["replay", captured.run()]).said(), local.said());
    cluster.wait_for_status(captured.run(), "COMPLETED");
    let history = cluster.history(captured.run());
    assert_has(&history, "continuedExecutionRunId");
    assert_has(&history, &format!("run: {}", captured.run()));
    assert_eq!(history.matches("ActivityTaskScheduled").count(), 10);
    assert!(!history.contains("Count") && !history.contains("Begin."), "{history}");
}

#[test]
#[ignore = "needs Temporal"]
fn a_permanent_error_is_not_retried_until_the_run_is_resumed() {
    let model = ModelServer::new([Reply::error(401, "no such key"), Reply::text("Hello.")]);
    let cluster = Cluster::new(Project::with_team(&model.team("max_turns = 1", "")));
    let _worker = cluster.worker(&[]);
    let captured = cluster.run();
    assert_has(captured.detail(), "no such key");
    cluster.wait_for_status(captured.run(), "FAILED");
    assert_eq!(model.requests().len(), 1);
    assert_eq!(cluster.events(&["resume", captured.run()]).texts("message", "content"), ["Hello."]);
}

#[test]
#[ignore = "needs Temporal"]
fn a_worker_with_another_team_refuses_and_says_why_and_one_with_the_right_team_continues() {
    let cluster = Cluster::new(counting(3));
    let mut other = counting(3);
    other.install(plain());
    other.write_scripted(
        "name = 'team'\nmax_turns = 3\nagents = [{ name = 'ann', tools = ['plain/*'] }]",
    );
    other.variables.push(("FOLKMOOT_STORE", cluster.project.path("runs.db").display().to_string()));
    let stale = cluster.server.worker(&other, &[]);
    let captured = cluster.run();
    assert_eq!((captured.stop(), captured.said().len()), ("error", 0));
    for message in [captured.detail(), &stale.output()] {
        assert_has(
            message,
            "its team differs from the run's in the agent `ann`, the plugin `plain`",
        );
    }
    let _right = cluster.worker(&[]);
    assert_eq!(
        cluster.events(&["resume", captured.run()]).texts("message", "content"),
        ["Count 1", "Count 2", "Count 3"]
    );
}

#[test]
#[ignore = "needs Temporal"]
fn a_worker_with_another_store_or_model_is_reported() {
    let cluster = Cluster::new(counting(1));
    let elsewhere = counting(1);
    let lost = cluster.server.worker(&elsewhere, &["--task-queue", "lost"]);
    let _worker = cluster.worker(&["--model", "ollama/none"]);
    let (other_model, _) = cluster.start_run();
    let captured = cluster.events(&["run", ".", "Begin.", "--task-queue", "lost"]);
    assert_has(captured.detail(), "no stored run has an id");
    assert_has(lost.output(), "its store has no such run");
    other_model.wait_for_output("it has --model ollama/none, and the run has no --model");
}

#[test]
#[ignore = "needs Temporal"]
fn a_worker_has_the_state_and_the_variables_that_the_run_was_given() {
    let cluster = Cluster::new(Project::scripted(
        "name = 'team'\nmax_turns = 1\nvariables.name = {}\n\
         agents = [{ name = 'ann', instructions = 'Serve {name}.', tools = ['get_state'], after_tools = 'result' }]",
        "replies = [{ agent = 'ann', calls = [{ name = 'get_state', arguments = { key = 'cart' } }] }]",
    ));
    let _worker = cluster.worker(&[]);
    let run = cluster.events(&["run", ".", "Go.", "--var", "name=Bo", "--state", "cart=7"]);
    assert_eq!(run.said(), ["7"]);
    assert_has(cluster.project.cli(&["runs", "show", "--request", "1/@ann/0"]).stdout, "Serve Bo.");
}
