//! `folkmoot usage`, and the filters that it shares with `runs list`.

use serde_json::{Value, json};

use crate::support::*;

/// Makes each call of the mock, with its 10 tokens in and 5 out, cost 0.02.
const PRICE: &str = "price = { input = 1000, output = 2000 }";

fn json(project: &Project, arguments: &[&str]) -> Vec<Value> {
    let output = project.cli(&[arguments, &["--json"]].concat());
    serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
}

/// Returns these fields of each row that a command prints.
fn fields(project: &Project, arguments: &[&str], names: &[&str]) -> Value {
    let pick = |row: &Value| names.iter().map(|name| row[name].clone()).collect::<Value>();
    json(project, arguments).iter().map(pick).collect()
}

/// Returns a project with four runs: two of a team with a price, and two of a team without one.
fn four_runs() -> Project {
    let replies = ["one", "Grüße", "three"].map(Reply::text);
    let server = ModelServer::new(replies.into_iter().chain([Reply::error(400, "refused")]));
    let project = Project::with_team(&server.team("name = 'paid'\nmax_turns = 1", PRICE));
    let unpriced = server.team("name = 'local'\nmax_turns = 1", "");
    project.write("local.toml", unpriced.replace("model = 'm'", "model = 'n'"));
    project.cli(&["run", ".", "A", "--user", "ada"]);
    project.cli(&["run", ".", "B", "--user", "bo", "--session", "s"]);
    project.cli(&["run", "local.toml", "C", "--user", "ada"]);
    project.cli(&["run", "local.toml", "D"]);
    project
}

#[test]
fn a_cost_that_is_unknown_is_never_zero() {
    let project = four_runs();
    let figures = ["user", "runs", "input_tokens", "cost", "known_cost"];
    assert_eq!(
        fields(&project, &["usage", "--by", "user"], &figures),
        json!([[null, 1, 0, 0.0, 0.0], ["ada", 2, 20, null, 0.02], ["bo", 1, 10, 0.02, 0.02]])
    );
    assert_eq!(
        fields(&project, &["usage", "--by", "team,model"], &["team", "model", "calls"]),
        json!([["local", null, 0], ["local", "openai/n", 1], ["paid", "openai/m", 2]])
    );
    let table = project.cli(&["usage", "--by", "team"]).stdout;
    let rows = table.lines().skip(1).map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    assert_eq!(
        Vec::from_iter(rows),
        ["local 2 1 10 5 unknown", "paid 2 2 20 10 0.0400", "Total 4 3 30 15 0.0400 + unknown"]
    );
}

#[test]
fn each_filter_chooses_the_same_runs_for_both_commands() {
    let project = four_runs();
    for (filters, tasks) in [
        (&["--team", "paid"][..], "BA"),
        (&["--user", "ada"], "CA"),
        (&["--user", "ada", "--team", "local"], "C"),
        (&["--model", "openai/m"], "BA"),
        (&["--status", "error"], "D"),
        (&["--session", "s"], "B"),
        (&["--text", "GRÜßE"], "B"),
        (&["--since", "1h"], "DCBA"),
        (&["--until", "1h"], ""),
    ] {
        let listed = json(&project, &[&["runs", "list"], filters].concat());
        assert_eq!(String::from_iter(listed.iter().filter_map(|run| run["task"].as_str())), tasks);
        let rows = json(&project, &[&["usage", "--by", "team"], filters].concat());
        let runs: u64 = rows.iter().filter_map(|row| row["runs"].as_u64()).sum();
        assert_eq!(runs, tasks.len() as u64, "{filters:?}");
    }
}

#[test]
fn a_run_that_passes_midnight_is_split_between_its_days() {
    let server = ModelServer::new(["one", "two"].map(Reply::text));
    let project = Project::with_team(&server.team("max_turns = 2", PRICE));
    project.run();
    // The second turn begins at midnight, one day after the start of 1970.
    let times =
        "UPDATE records SET at = CASE WHEN seq < (SELECT min(seq) FROM records WHERE key = '2')
                                              THEN 86399999 ELSE 86400000 END";
    let on_postgres = format!("{times}; UPDATE runs SET started = 86399999, touched = 86400000");
    project.alter_store(times, &on_postgres);

    let days =
        |filters: &[&str]| fields(&project, &[&["usage"], filters].concat(), &["day", "cost"]);
    assert_eq!(days(&[]), json!([["1970-01-01", 0.02], ["1970-01-02", 0.02]]));
    assert_eq!(days(&["--day", "1970-01-01"]), json!([["1970-01-01", 0.02]]));
    assert_eq!(days(&["--since", "1970-01-02T00:00:00Z"]), json!([["1970-01-02", 0.02]]));
    assert_eq!(days(&["--since", "7days"]), json!([]));
    let table = project.cli(&["usage"]).stdout;
    let total = Vec::from_iter(table.lines().last().unwrap_or_default().split_whitespace());
    assert_eq!(total, ["Total", "1", "2", "20", "10", "0.0400"]);
}

#[test]
fn evaluations_are_paid_for_and_listed_only_when_asked() {
    let project = Project::new();
    let example = repository().join("examples/help-desk");
    let team = example.to_string_lossy();
    project.cli(&["run", &team]);
    // This makes more runs than the store reads at a time.
    let scored = project.cli(&["eval", &team, &format!("{team}/cases.jsonl"), "--repeat", "51"]);
    assert_eq!(scored.code, Some(0), "{scored:?}");

    let listed = json(&project, &["runs", "list"]);
    assert_eq!(listed.len(), 1);
    assert_eq!(project.events(&["runs", "show"]).run(), listed[0]["id"]);
    assert_eq!(json(&project, &["runs", "list", "--evaluations"]).len(), 50);
    assert_eq!(
        json(&project, &["runs", "list", "--evaluations", "--text", "where is", "--limit", "99"])
            .len(),
        52
    );
    let by_user = |flags: &[&str]| {
        fields(&project, &[&["usage", "--by", "user"], flags].concat(), &["user", "runs"])
    };
    assert_eq!(by_user(&[]), json!([[null, 1], ["(evaluation)", 204]]));
    assert_eq!(by_user(&["--no-evaluations"]), json!([[null, 1]]));
}

#[test]
fn the_runs_of_format_1_are_counted_and_found() -> anyhow::Result<()> {
    let project = Project::new();
    project.write("runs.db", std::fs::read(repository().join("tests/fixtures/store-1/runs.db"))?);
    if project.database.is_some() {
        project.cli(&["runs", "copy", "--from", "runs.db"]);
    }
    let runs = json(&project, &["runs", "list"]);
    let session = runs[0]["session"].as_str().expect("the fixture's runs have a session");
    assert_eq!(json(&project, &["runs", "list", "--session", session]), runs);
    let mut tokens = 0;
    for id in runs.iter().filter_map(|run| run["id"].as_str()) {
        let shown = project.events(&["runs", "show", id]);
        tokens += shown.end()["usage"]["input_tokens"].as_u64().unwrap_or_default();
    }
    assert_eq!(fields(&project, &["usage", "--by", "team"], &["input_tokens"]), json!([[tokens]]));
    Ok(())
}

#[test]
fn a_filter_that_cannot_be_meant_is_refused() {
    let project = Project::new();
    for (filters, reason) in [
        (&["--since", "last week"][..], "expected an age such as 7days"),
        (&["--day", "2026-02-30"], "expected a date"),
        (&["--since", "1day", "--until", "2days"], "--since must be earlier"),
        (&["--status", "done"], "`complete`"),
        (&["--by", "agent"], "day, team, user, model"),
    ] {
        project.cli(&[&["usage"], filters].concat()).assert_fails(2, reason);
    }
    assert_eq!(project.cli(&["usage", "--json"]).stdout, "[]\n");
}
