//! A `.py` file in the folder as a set of tools.

mod as_written;
mod roles;
mod workspace;

use axum::{Router, http::HeaderMap};
use folkmoot_host::SandboxOptions;
use serde_json::{Value, json};

use crate::support::*;

const WORDS: &str = r#"
import asyncio, functools, logging
from os.path import join
from typing import Literal

def shout(text: str, times: int = 1, mark: Literal["!", "?"] = "!") -> str:
    """Says it loudly.

    Args:
        text: What to say.
    """
    print("shouting")
    logging.warning("loud")
    return (text.upper() + mark) * times

async def later(numbers: list[float]) -> dict[str, float]:
    await asyncio.sleep(0.01)
    return {"sum": sum(numbers)}

@functools.cache
def fail() -> None:
    raise ValueError("as ordered")

def spin() -> None:
    while True: pass

def odd(callback: type) -> None: ...
def _private() -> None: ...
if __name__ == "__main__": raise SystemExit("run as a script")
"#;

const SALES: &str = r#"
import datetime, pandas as pd

def sales(since: datetime.date, view: str) -> object:
    days = pd.to_datetime(["2025-01-01", "2025-01-31", "2025-02-01"])
    rows = pd.DataFrame({"day": days, "shop": ["a", "b", "b"], "sold": [1, 2.5, None]})
    rows = rows[rows.day.dt.date >= since]
    return {
        "rows": rows,
        "shops": rows.groupby("shop")[["sold"]].count(),
        "days": rows.set_index("day").sold,
        "months": rows.groupby(rows.day.dt.to_period("M")).sold.sum(),
        "repeats": rows.set_index("shop").sold,
        "scalars": [pd.NA, pd.NaT, rows.sold.count(), rows.sold.to_numpy()],
    }[view]
"#;

async fn project(team: &str, source: &str) -> Project {
    sandbox(SandboxOptions::default()).await;
    let project = Project::with_team(team);
    project.write("plugins/words.py", format!("\u{feff}{}", source.replace('\n', "\r\n")));
    project
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn public_functions_are_tools_with_schemas_from_hints_and_docstrings() -> anyhow::Result<()> {
    let project = project("plugins.words.fuel = 2000000000", WORDS).await;
    project.write("plugins/broken.py", "def oops(:");
    let listed = project.cli(&["tools", "list", "--json"]);
    let tools: Vec<Value> = serde_json::from_str(&listed.stdout)?;
    assert_eq!(
        tools.iter().map(|tool| &tool["name"]).collect::<Vec<_>>(),
        ["shout", "later", "fail", "spin"]
    );
    assert_eq!(
        tools[0]["parameters"]["properties"]["text"],
        json!({ "type": "string", "description": "What to say." })
    );
    assert_has(&listed.stderr, "words.py: the function `odd` is skipped");
    assert_has(&listed.stderr, "File \"broken.py\", line 1");

    assert_eq!(project.call("shout", json!({ "text": "é", "times": 2 })), Ok("É!É!".into()));
    assert_eq!(project.call("later", json!({ "numbers": [1, 2.5] })), Ok(r#"{"sum":3.5}"#.into()));
    assert_has(project.call("fail", json!({})).expect_err("it raises"), "ValueError: as ordered");
    assert_has(project.call("spin", json!({})).expect_err("it spins"), "fuel limit");
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn dates_go_in_and_pandas_values_come_out_with_their_labels() {
    let project = project("", SALES).await;
    for (view, expected) in [
        (
            "rows",
            json!([
                { "day": "2025-01-31T00:00:00", "shop": "b", "sold": 2.5 },
                { "day": "2025-02-01T00:00:00", "shop": "b", "sold": null },
            ]),
        ),
        ("shops", json!([{ "shop": "b", "sold": 1 }])),
        ("days", json!({ "2025-01-31T00:00:00": 2.5, "2025-02-01T00:00:00": null })),
        ("months", json!({ "2025-01": 2.5, "2025-02": 0.0 })),
        ("repeats", json!([["b", 2.5], ["b", null]])),
        ("scalars", json!([null, null, 1, [2.5, null]])),
    ] {
        let result = project.call("sales", json!({ "since": "2025-01-02", "view": view }));
        assert_eq!(result, Ok(expected.to_string()));
    }
    let refused = project.call("sales", json!({ "since": "01/02/2025", "view": "rows" }));
    assert_has(refused.expect_err("not a date"), "`since` must be like 2025-01-31");
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_file_has_its_own_grants_and_not_the_sandboxs() {
    let site = HttpServer::new(Router::new().fallback(async |headers: HeaderMap| {
        format!("{} {:?}", headers["x-key"] == KEY, headers["x-key"])
    }));
    let host = &site.address;
    let source = format!(
        "import folkmoot, os, urllib.request
def use() -> list[str]:
    open('/out/a', 'w').write('b')
    return [folkmoot.settings()['unit'], os.environ['REGION'], urllib.request.urlopen('http://{host}').read().decode()]
def fetch() -> None:
    urllib.request.urlopen('http://{host}')"
    );
    let grants = format!(
        "[plugins.words]\nsettings.unit = 'km'\nenv = ['REGION']\nwritable_mounts = {{ '/out' = 'out' }}
         secrets = [{{ host = '{host}', header = 'X-Key', value = '${{TEST_KEY}}' }}]"
    );
    let project = project(&grants, &source).await;
    project.write(".env", "REGION=north");
    project.write("out/a", "");
    assert_eq!(
        project.call("use", json!({})),
        Ok(r#"["km","north","true \"[redacted]\""]"#.into())
    );
    assert_eq!(std::fs::read(project.path("out/a")).ok(), Some(b"b".into()));

    project.write("team.toml", format!("code.http = ['{host}']"));
    assert_has(
        project.call("fetch", json!({})).expect_err("not granted"),
        "under [plugins.words] would allow it",
    );
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn code_can_call_a_python_tool_while_it_holds_the_only_slot() {
    let team = "max_turns = 1\ncode.max_parallel = 1\nmodels.default = { provider = 'scripted', script = 'script.toml' }
                agents = [{ name = 'ann', tools = ['run_code', 'shout'] }]";
    let project = project(team, WORDS).await;
    let call = "{ name = 'run_code', arguments.code = 'print(shout(\"a\"))' }";
    project.write(
        "script.toml",
        format!(
            "replies = [{{ agent = 'ann', calls = [{call}] }}, {{ agent = 'ann', text = 'ok' }}]"
        ),
    );
    let captured = project.run();
    assert_eq!((captured.results(), captured.log().as_str()), (vec!["A!", "A!"], "loud\nshouting"));
}

const NOTES: &str = "import os
def save(text: str) -> list[str]:
    seen = os.listdir()
    os.mkdir('sub')
    for name in ('note.txt', 'sub/copy', '/tmp/scratch'): open(name, 'w').write(text)
    return seen";

#[tokio::test]
#[ignore = "downloads Python"]
async fn what_a_tool_writes_is_kept_in_the_workspace_and_overwrites_nothing() -> anyhow::Result<()>
{
    let project = project("", NOTES).await;
    project.write_scripted("max_turns = 1\nagents = [{ name = 'ann', tools = ['save'] }]");
    let reply = |text| {
        format!("{{ agent = 'ann', calls = [{{ name = 'save', arguments.text = '{text}' }}] }}")
    };
    project.write(
        "script.toml",
        format!("replies = [{}, {}, {{ agent = 'ann', text = 'ok' }}]", reply("tea"), reply("ale")),
    );
    let captured = project.run();
    assert_eq!(
        captured.results(),
        [
            "[]\n[Files written: words-files/note.txt, words-files/sub/copy]",
            "[]\n[Files written: words-files/note-2.txt, words-files/sub/copy-2]"
        ]
    );
    assert_eq!(captured.all("tool_result")[0]["files"][0], "words-files/note.txt");
    let kept =
        std::path::Path::new(captured.texts("run_started", "workspace")[0]).join("words-files");
    assert_eq!(std::fs::read_to_string(kept.join("note.txt"))?, "tea");
    assert_eq!(std::fs::read_to_string(kept.join("note-2.txt"))?, "ale");

    let direct = project.cli(&["tools", "call", "save", r#"{"text": "a"}"#]);
    assert_eq!(direct.stdout, "[]\n");
    assert_has(direct.stderr, "words-files/note.txt");

    project.write("taken/words-files", "not a folder");
    let captured = project.events(&["run", ".", "Begin.", "--workspace", "taken"]);
    assert_has(captured.results()[0], "Not every file that it wrote was kept");
    Ok(())
}
