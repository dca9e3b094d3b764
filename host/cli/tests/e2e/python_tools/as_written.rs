//! Tool files as people have already written them: with pydantic, helper modules and decorators.

use serde_json::{Value, json};

use super::project;
use crate::support::*;

fn tools(project: &Project) -> anyhow::Result<(Vec<Value>, String)> {
    let listed = project.cli(&["tools", "list", "--json"]);
    Ok((serde_json::from_str(&listed.stdout)?, listed.stderr))
}

const PYDANTIC: &str = r#"
from typing import Annotated
from pydantic import BaseModel, Field, field_validator

class Place(BaseModel):
    title: str = Field(description="Its name.")

    @field_validator("title")
    @classmethod
    def is_known(cls, title):
        if title == "Atlantis": raise ValueError("it has sunk")
        return title

class Tree(BaseModel):
    children: list["Tree"] = []

def visit(places: list[Place], hours: Annotated[int, Field(2, le=9)], days: int = Field(1, ge=1, description="Days.")) -> Place:
    return Place(title=f"{places[0].title} {hours} {days}")

def count(tree: Tree) -> int:
    return 1 + sum(map(count, tree.children))
"#;

#[tokio::test]
#[ignore = "downloads Python"]
async fn pydantic_models_are_parameters_and_results() -> anyhow::Result<()> {
    let project = project("", PYDANTIC).await;
    let (tools, warnings) = tools(&project)?;
    assert_eq!(warnings, "");
    let place = json!({
        "type": "object",
        "properties": { "title": { "type": "string", "description": "Its name." } },
        "required": ["title"],
    });
    let expected = json!({
        "places": { "type": "array", "items": place },
        "hours": { "type": "integer", "maximum": 9, "default": 2 },
        "days": { "type": "integer", "minimum": 1, "default": 1, "description": "Days." },
    });
    assert_eq!(tools[0]["parameters"]["properties"], expected);

    let visit = |title| project.call("visit", json!({ "places": [{ "title": title }] }));
    assert_eq!(visit("Oslo"), Ok(r#"{"title":"Oslo 2 1"}"#.into()));
    assert_has(
        visit("Atlantis").expect_err("it is refused"),
        "`places[0].title`: Value error, it has sunk",
    );
    let tree = json!({ "children": [{ "children": [{}, { "children": [{}] }] }] });
    assert_eq!(project.call("count", json!({ "tree": tree })), Ok("5".into()));
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_file_imports_its_neighbours_and_hides_no_library() -> anyhow::Result<()> {
    let source = "import calendar
from _units import KM
def far() -> str:
    from maps import roads
    return f'{roads.length()} {KM} {calendar.isleap(2024)}'
def fail() -> None:
    import maps.roads; maps.roads.length(None)";
    let project = project("", source).await;
    project.write("plugins/_units.py", "KM = 'km'\ndef no_tool(): ...");
    project.write("plugins/calendar.py", "def today(): ...");
    project.write("plugins/maps/__init__.py", "");
    project.write(
        "plugins/maps/roads.py",
        "from .data.lengths import E6\ndef length(times=1): return E6 * times",
    );
    project.write("plugins/maps/data/lengths.py", "E6 = 7");

    let (tools, warnings) = tools(&project)?;
    assert_eq!(Vec::from_iter(tools.iter().map(|tool| &tool["name"])), ["today", "far", "fail"]);
    assert_eq!(warnings, "");
    assert_eq!(project.call("far", json!({})), Ok("7 km True".into()));
    let traceback = project.call("fail", json!({})).expect_err("it raises");
    assert_has(&traceback, "File \"maps/roads.py\", line 2, in length");
    assert_has(&traceback, "def length(times=1)");
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_changed_neighbour_is_a_changed_plugin() {
    let project = project("", "from _units import KM\ndef unit() -> str: return KM").await;
    project.write("plugins/_units.py", "KM = 'km'");
    project.write_scripted(
        "max_turns = 1\nagents = [{ name = 'ann', tools = ['unit'], approve = ['unit'] }]",
    );
    project.write(
        "script.toml",
        "replies = [{ agent = 'ann', calls = [{ name = 'unit' }] }, { agent = 'ann', text = 'ok' }]",
    );
    let waiting = project.run();
    let run = waiting.texts("run_started", "run")[0];

    project.write("plugins/_units.py", "KM = 'miles'");
    project.cli(&["resume", run, "--approve"]).assert_fails(2, "the plugin `words`");
    project.write("plugins/_units.py", "KM = 'km'");
    project.write("plugins/_unused.py", "");
    assert_eq!(project.events(&["resume", run, "--approve"]).results(), ["km"]);
}

const OPENAI: &str = r#"
from agents import RunContextWrapper, function_tool

@function_tool(name_override="distance")
async def measure(context: RunContextWrapper[dict], far: int) -> str:
    return f"{helper(far)} {context.context.unit}"

def helper(far): return far * 2
"#;

const LANGCHAIN: &str = r#"
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from pydantic import BaseModel, Field

class Search(BaseModel):
    query: str = Field(description="Words.")
    limit: int = 3

@tool("search", args_schema=Search, response_format="content_and_artifact")
def find(query, limit, config: RunnableConfig):
    """Searches."""
    return f"{twice.invoke({'text': query})} {limit} {config['configurable']}", object()

@tool
def twice(text: str) -> str:
    return text * 2
"#;

const ADK: &str = r#"
from google.adk.tools import FunctionTool, ToolContext

def visit(tool_context: ToolContext) -> dict:
    tool_context.state.setdefault("visitors", []).append(tool_context.agent_name)
    return {"visits": len(tool_context.state["visitors"])}

def leave(tool_context) -> None:
    tool_context.actions.escalate = True

visit_tool = FunctionTool(func=visit)
"#;

const AUTOGEN: &str = r#"
from autogen_core.tools import FunctionTool
from _checks import check

check_tool = FunctionTool(check, description="Checks.", name="is_cancelled")
"#;

#[tokio::test]
#[ignore = "downloads Python"]
async fn the_decorators_and_contexts_of_other_frameworks_work() -> anyhow::Result<()> {
    let project = project("plugins.words.settings.unit = 'km'", OPENAI).await;
    project.write("plugins/a.py", LANGCHAIN);
    project.write("plugins/b.py", ADK);
    project.write("plugins/c.py", AUTOGEN);
    let checks = "from autogen_core import CancellationToken
def check(token: CancellationToken) -> bool: return token.is_cancelled()";
    project.write("plugins/_checks.py", checks);
    project.write("plugins/agents/notes.md", "This folder is no package.");
    project.write(
        "plugins/d.py",
        "from agents import *\n@function_tool(needs_approval=True)\ndef pay(): ...",
    );

    let (tools, warnings) = tools(&project)?;
    let signature = |tool: &Value| {
        let parameters = tool["parameters"]["properties"].as_object().into_iter().flatten();
        format!("{} {:?}", tool["name"], Vec::from_iter(parameters.map(|(name, _)| name)))
            .replace('"', "")
    };
    assert_eq!(
        Vec::from_iter(tools.iter().map(signature)),
        [
            "search [query, limit]",
            "twice [text]",
            "visit []",
            "leave []",
            "is_cancelled []",
            "distance [far]"
        ]
    );
    assert_has(warnings, "use the agent's `approve`");
    assert_eq!(project.call("distance", json!({ "far": 2 })), Ok("4 km".into()));
    assert_eq!(project.call("search", json!({ "query": "a" })), Ok("aa 3 {}".into()));
    assert_eq!(project.call("visit", json!({})), Ok(r#"{"visits":1}"#.into()));
    assert_has(project.call("leave", json!({})).expect_err("it has no actions"), "and no actions");
    assert_eq!(project.call("is_cancelled", json!({})), Ok("false".into()));
    Ok(())
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_value_of_adks_state_that_is_changed_in_place_is_kept() {
    let project = project("", ADK).await;
    project.write_scripted("max_turns = 1\nagents = [{ name = 'ann', tools = ['visit'] }]");
    let visit = "{ agent = 'ann', calls = [{ name = 'visit' }] }";
    project.write(
        "script.toml",
        format!("replies = [{visit}, {visit}, {{ agent = 'ann', text = 'ok' }}]"),
    );
    let captured = project.run();
    assert_eq!(
        Vec::from_iter(captured.results().into_iter().map(str::trim)),
        [r#"{"visits":1}"#, r#"{"visits":2}"#]
    );
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn what_a_function_lacks_is_named_at_once_and_nothing_else_is() -> anyhow::Result<()> {
    let source = "from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from absent import Hint
def fine() -> None:
    global cache
    import bs4, requests
    try: import ujson
    except ImportError: pass
    cache = [len(word) for word in dir()]
def _also_fine(value: Hint): return cache, __name__
def broken() -> None:
    import feedparser
    return [json.dumps(n) for n in range(3)]";
    let project = project("", source).await;
    project.write("plugins/top.py", "import torch");
    let (tools, warnings) = tools(&project)?;
    assert_eq!(tools.len(), 2);
    assert_has(&warnings, "it imports `feedparser`, which is missing");
    assert_has(&warnings, "`broken` uses `json`, which is not defined");
    assert_has(&warnings, "name it in `packages` under [plugins.top]");
    assert_eq!(warnings.matches("words.py:").count(), 2, "{warnings}");
    Ok(())
}

const BESIDE_AN_AGENT: &str = r#"
# /// script
# dependencies = ["agent-framework", "openai-agents>=0.1", "langchain"]
# ///
from agent_framework import tool
from agents import Agent, Runner, function_tool
from langchain.tools import Tool
from pydantic.v1 import BaseModel

class Query(BaseModel):
    count: int

@function_tool
def one() -> int: return 1

@tool(name="two")
def second() -> int: return 2

three = Tool(name="three", func=lambda count: count * 3, description="Triples.", args_schema=Query)
agent = Agent[None](name="ann", tools=[one])

if __name__ == "__main__":
    Runner.run_sync(agent, "Hello.")
"#;

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_file_that_also_sets_up_an_agent_gives_its_tools_and_a_warning() -> anyhow::Result<()> {
    let project = project("", BESIDE_AN_AGENT).await;
    let (tools, warnings) = tools(&project)?;
    assert_eq!(Vec::from_iter(tools.iter().map(|tool| &tool["name"])), ["one", "two", "three"]);
    assert_has(warnings, "its `Agent` does nothing here");
    assert_eq!(project.call("three", json!({ "count": 2 })), Ok("6".into()));

    project.write("plugins/words.py", BESIDE_AN_AGENT.replace("== \"__main__\"", ""));
    assert_has(project.cli(&["tools", "list"]).stderr, "`Runner.run_sync` is not available");
    Ok(())
}
