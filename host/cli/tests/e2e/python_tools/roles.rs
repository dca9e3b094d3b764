//! A `.py` file as a selector, an agent or a hook.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use axum::Router;

use crate::support::*;

const TEAM: &str = "pattern = 'selector'
max_turns = 4
selector = { plugin = 'flow' }
agents = [{ name = 'ann' }, { name = 'echo', plugin = 'flow', tools = ['double', 'slow'], instructions = 'Echo.' }]";

const FLOW: &str = r#"
import time
from folkmoot import End, ToolCall, ToolError, agent, get_shared, selector, set_shared, tool
from _words import HEARD

def helper(untyped): ...

@tool
def double(n: int, call: ToolCall) -> str:
    if n < 0: raise ToolError("Too small.")
    return f"{call.caller} {2 * n}"

@tool
def slow() -> None: time.sleep(float(open("/data/seconds").read()))

@selector
def choose(selection):
    if get_shared("done"): return End()
    selection.explain("because")
    return selection.ask("Who?").strip()

@agent
async def speak(turn):
    count = turn.chat.get_state("count", 0) + 1
    turn.chat.set_state("count", count)
    set_shared("done", count == 2)
    print("speaking")
    try: turn.call_tool("double", {"n": -1})
    except ToolError as error: refusal = error
    return f"{HEARD} {turn.chat.messages[-1].text}; {turn.call_tool('double', {'n': count})}; {refusal} {turn.ask()}"
"#;

const SCRIPT: &str = "replies = [
    { agent = 'flow', text = 'echo' }, { agent = 'flow', text = 'ann' }, { agent = 'flow', text = 'echo' },
    { agent = 'ann', text = 'Hi.' }, { agent = 'echo', text = 'One.' }, { agent = 'echo', text = 'Two.' },
]";

#[test]
#[ignore = "downloads Python"]
fn one_file_plays_every_role_and_its_export_replays_with_its_neighbours() -> anyhow::Result<()> {
    let project = Project::scripted(TEAM, SCRIPT);
    project.write("plugins/flow.py", FLOW);
    project.write("plugins/_words.py", "HEARD = 'heard'");
    let checked = project.cli(&["check", "."]);
    assert!(checked.code == Some(0) && !checked.stderr.contains("warning"), "{checked:?}");

    let captured = project.run();
    let expected =
        ["heard Begin.; echo 2; Too small. One.", "Hi.", "heard Hi.; echo 4; Too small. Two."];
    assert_eq!(captured.said(), expected);
    assert_eq!(captured.stop(), "complete");
    assert_eq!(captured.texts("speaker_selected", "reason"), ["because"; 3]);
    assert_has(captured.log(), "speaking");

    project.write("run.json", project.cli(&["runs", "export", captured.run()]).stdout);
    fs::remove_dir_all(project.path("plugins"))?;
    assert_eq!(project.events(&["replay", "run.json"]).said(), expected);
    Ok(())
}

/// Returns a project whose one agent runs this code, and has these lines in its plugin's table.
fn with_agent(body: &str, table: &str) -> Project {
    let team = format!(
        "max_turns = 1\nagents = [{{ name = 'ann', plugin = 'flow', tools = ['slow', 'ok'], approve = ['ok'] }}]\n{table}"
    );
    let project = Project::scripted(&team, "replies = []");
    let source = format!("import folkmoot\n@folkmoot.agent\ndef speak(turn):\n    {body}");
    project.write("plugins/flow.py", source);
    project.write(
        "plugins/tools.py",
        "import time\ndef slow() -> None: time.sleep(4)\ndef ok() -> None: ...",
    );
    project
}

#[test]
#[ignore = "downloads Python"]
fn an_agent_sees_the_same_clock_numbers_and_responses_when_its_turn_runs_again() {
    let requests = Arc::new(AtomicU32::new(0));
    let counter = Arc::clone(&requests);
    let count = async move || counter.fetch_add(1, Ordering::SeqCst).to_string();
    let site = HttpServer::new(Router::new().fallback(count));
    let host = &site.address;
    let body = format!(
        "import random, requests, time
    seen = [time.time(), random.random(), requests.post('http://{host}').text, requests.get('http://{host}').text]
    turn.call_tool('ok', {{'seen': seen}})
    return seen"
    );
    let project = with_agent(&body, &format!("[plugins.flow]\nhttp = ['{host}']"));
    let waiting = project.run();
    assert_eq!(waiting.stop(), "waiting");
    let resumed = project.events(&["resume", waiting.run(), "--approve"]);
    let message = resumed.texts("message", "content");
    assert!(matches!(message[..], [only] if only.ends_with(r#","0","1"]"#)), "{resumed:?}");
    assert_eq!(project.events(&["replay", waiting.run()]).said(), message);
    assert_eq!(requests.load(Ordering::SeqCst), 2);
}

#[test]
#[ignore = "downloads Python"]
fn an_agent_has_its_limits_and_no_folders_and_its_failure_costs_one_turn() {
    let table = "[plugins.flow]\ntimeout = '3s'\nmax_calls = 2\nmounts = { '/data' = 'plugins' }";
    for (body, expected) in [
        ("turn.call_tool('slow'); import os; return os.listdir('/data')", "[]"),
        ("turn.call_tool('absent'); return 1", "absent"),
        ("while True: pass", "time limit of 3s"),
        (
            "while True:\n        try: turn.call_tool('absent')\n        except Exception: pass",
            "`max_calls`",
        ),
        ("return 1 / 0", "ZeroDivisionError"),
    ] {
        let captured = with_agent(body, table).run();
        assert_has(captured.said()[0], expected);
        assert_eq!(captured.stop(), "turns");
    }
}

const GUARD: &str = r#"
from folkmoot import Answer, Block, End, Rewrite, hook, tool

@tool
def echo(text: str) -> str: return text

@hook("before_tool", "after_turn")
def guard(moment):
    if moment.point == "after_turn":
        return End(f"{moment.member} spoke after {moment.chat.messages[0].text}")
    verdicts = {"block": Block("no"), "answer": Answer("mine"), "rewrite": Rewrite(['{"text": "new"}']), "wrong": Rewrite("x")}
    return next((verdict for word, verdict in verdicts.items() if word in moment.texts[0]), None)
"#;

#[test]
#[ignore = "downloads Python"]
fn a_hook_gives_each_verdict_and_blocks_if_it_fails() {
    let calls = ["pass", "block", "answer", "rewrite", "wrong"].map(|text| {
        format!(
            "{{ agent = 'ann', calls = [{{ name = 'echo', arguments = {{ text = '{text}' }} }}] }}"
        )
    });
    let script = format!("replies = [{}, {{ agent = 'ann', text = 'Done.' }}]", calls.join(", "));
    let project = Project::scripted(
        "hooks = ['guard']\nagents = [{ name = 'ann', tools = ['echo'] }]",
        &script,
    );
    project.write("plugins/guard.py", GUARD);
    let captured = project.run();
    let results = captured.results();
    assert_eq!(results[..4], ["pass", "Not run: blocked by the hook `guard`: no", "mine", "new"]);
    assert_has(results[4], "a hook returns None");
    assert_eq!(captured.stop(), "hook");
    assert_has(captured.detail(), "ann spoke after Begin.");

    project.write("plugins/guard.py", GUARD.replace("\"before_tool\"", "\"before\""));
    project.cli(&["check", "."]).assert_fails(2, "a hook names its points");
    project.write("plugins/guard.py", "def echo(text: str) -> str: return text");
    project.cli(&["check", "."]).assert_fails(2, "has no function with @hook");
}
