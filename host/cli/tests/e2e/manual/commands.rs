//! Each page's commands, in order, in a folder that has what the page takes for granted.

use std::{
    os::unix::fs::symlink,
    process::Command,
    sync::atomic::{AtomicU32, Ordering},
};

use axum::{Json, Router, routing::post};
use serde_json::{Value, json};

use super::*;

/// These build the project itself. `.ci/run` and `.ci/release` run all but the benchmarks.
const BUILDS: [&str; 4] = ["tests/run", "cargo install", "cargo bench", "benchmarks/run"];
const SERVICES: [&str; 3] = ["folkmoot serve", "folkmoot worker", "temporal server"];

/// A scripted model, which calls `run_code` if that is all it has, and a collector of traces.
fn outside() -> Site {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let model = async |Json(request): Json<Value>| {
        let runs_code = request["tools"][0]["function"]["name"] == "run_code"
            && request["messages"].as_array().unwrap().len() < 3;
        let calls = runs_code.then(
            || json!([{ "function": { "name": "run_code", "arguments": { "code": "print(1)" } } }]),
        );
        let text = format!("Draft {}.\nAPPROVED", COUNT.fetch_add(1, Ordering::Relaxed));
        Json(json!({ "choices": [{ "message": { "content": text, "tool_calls": calls } }] }))
    };
    Site::new(
        Router::new()
            .route("/v1/chat/completions", post(model))
            .route("/v1/traces", post(async || ())),
    )
}

/// Gives the exit statuses that the page's commands may have.
fn furnish(page: &str, project: &Project, model: &str) -> &'static [i32] {
    succeed(
        Command::new("cp")
            .args(["-r", "examples", "tests", "wit"])
            .arg(project.path("."))
            .current_dir(repository()),
    );
    if page != "README.md" && page != "docs/guides/autogen.md" {
        project.cli(&["init", "my-team"]);
    }
    let team = |agents: &str| {
        let model = format!(
            "[models.default]\nprovider = 'openai'\nmodel = 'scripted'\nbase_url = 'http://{model}/v1'"
        );
        project.write("my-team/team.toml", format!("max_turns = 1\n{agents}\n{model}"));
    };
    match page.rsplit('/').next().unwrap() {
        "autogen.md" => {
            let client = json!({ "provider": "OpenAIChatCompletionClient", "config": { "model": "scripted", "base_url": format!("http://{model}/v1") } });
            let agent = json!({ "provider": "autogen_agentchat.agents.AssistantAgent", "config": { "name": "ann", "model_client": client } });
            project.write("team.json", agent.to_string());
        }
        "code.md" => symlink(
            "/usr/share/fonts/truetype/wqy/wqy-microhei.ttc",
            project.path("wqy-microhei.ttc"),
        )
        .unwrap(),
        "deployment.md" => {
            project.cli(&["init", "teams/one"]);
            succeed(
                project
                    .command(&["run", "teams/one"])
                    .env("FOLKMOOT_STORE", ".local/share/folkmoot/runs.db"),
            );
        }
        "evaluation.md" => {
            project.write("cases.jsonl", &blocks(page, "json")[0]);
            // The starter team is no adder, so its cases fail.
            return &[1];
        }
        "memory.md" => team(&blocks(page, "toml")[0]),
        "people.md" => {
            team(&blocks(page, "toml")[0]);
            return &[0, 3];
        }
        "runs.md" => {
            team("[[agents]]\nname = 'ann'");
            project.cli(&["run", "my-team", "Begin."]);
        }
        _ => {}
    }
    &[0]
}

/// A command goes on to the next line while a quotation is open.
fn commands(page: &str) -> Vec<String> {
    let mut commands = Vec::<String>::new();
    for line in blocks(page, "sh").concat().lines().filter(|line| !line.starts_with('#')) {
        match commands.last_mut().filter(|last| shlex::split(last).is_none()) {
            Some(open) => *open += &format!("\n{line}"),
            None => commands.push(line.into()),
        }
    }
    commands.retain(|command| !BUILDS.iter().any(|build| command.contains(build)));
    commands
}

fn follow(page: &str) {
    let (project, outside, [server, temporal]) = (Project::new(), outside(), free_ports());
    let postgres = page.ends_with("deployment.md").then(Postgres::start);
    let database = postgres.as_ref().map(|server| new_database(&server.url)).unwrap_or_default();
    let (statuses, mut exports, mut services) =
        (furnish(page, &project, &outside.address), String::new(), Vec::new());
    let binary = Path::new(env!("CARGO_BIN_EXE_folkmoot")).with_file_name("");
    for written in commands(page) {
        let latest: Value = project.cli(&["runs", "list", "--json"]).stdout.parse().unwrap();
        let run = latest[0]["id"].as_str().unwrap_or_default();
        let stand_ins = [
            ("folkmoot serve", format!("folkmoot serve --listen 127.0.0.1:{server}")),
            ("start-dev", format!("start-dev --headless --ip 127.0.0.1 --port {temporal}")),
            ("localhost:7878", format!("127.0.0.1:{server}")),
            ("localhost:7233", format!("127.0.0.1:{temporal}")),
            ("localhost:4318", outside.address.clone()),
            ("127.0.0.1:8080", outside.address.clone()),
            (
                "postgres://folkmoot:PASSWORD@db.example.com/chats?sslmode=verify-full",
                database.clone(),
            ),
            ("curl", "curl --fail --noproxy '*'".into()),
            ("~/", "./".into()),
            (" RUN", format!(" {run}")),
            (" 8baf", format!(" {run}")),
            ("/ID/", format!("/{run}/")),
        ];
        let command = stand_ins
            .iter()
            .fold(written.clone(), |command, (written, real)| command.replace(written, real));
        let is_service = SERVICES.iter().any(|service| command.starts_with(service));
        let mut shell = Command::new("bash");
        let settings = project.online(&[]);
        shell
            .current_dir(project.path("."))
            .envs(settings.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.env("PATH", format!("{}:{}", binary.display(), std::env::var("PATH").unwrap()));
        shell
            .env("OPENAI_BASE_URL", format!("http://{}/v1", outside.address))
            .env("TEMPORAL_VERSION_CHECK_DISABLED", "1");
        sharing_builds(&mut shell)
            .args(["-ec", &format!("{exports}{}{command}", if is_service { "exec " } else { "" })]);
        if is_service {
            services.push(Daemon::start(&mut shell));
            let greetings = ["Serving `", "Taking turns of `", "Temporal Server:"];
            let output = || services.last().unwrap().output();
            assert!(
                comes_true(|| greetings.iter().any(|greeting| output().contains(greeting))),
                "{page}: {written}: {}",
                output()
            );
        } else if command.starts_with("export ") {
            exports += &format!("{command}\n");
        } else {
            let output = Project::output(shell.stdin(std::process::Stdio::null()));
            let has_erred = output.stderr.lines().any(|line| line.starts_with("error:"));
            assert!(
                statuses.contains(&output.code.unwrap()) && !has_erred,
                "{page}: {written}: {output:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs every toolchain and server"]
fn every_command_works() {
    let failed: Vec<_> = pages()
        .into_iter()
        .filter(|page| std::panic::catch_unwind(|| follow(page)).is_err())
        .collect();
    assert_eq!(failed, [""; 0]);
}
