"""The client that MCP's conformance suite starts. It does with `folkmoot` what a person would do.

It writes a team file for the URL in argv[1], signs in when it is told to, runs a team whose scripted
model calls every tool, and answers the questions on a terminal. It sends no MCP or OAuth message itself,
apart from following the sign-in's link as a browser does.
"""

import fcntl
import json
import os
import pty
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

FOLKMOOT = os.environ["FOLKMOOT_BINARY"]
SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
EXAMPLES = {"number": 2, "integer": 2, "boolean": True, "object": {}, "array": []}


def oauth_table() -> str:
    if not SCENARIO.startswith("auth/"):
        return ""
    keys = {name: CONTEXT[name] for name in ("client_id", "client_secret") if name in CONTEXT}
    keys["client_metadata_url"] = "https://conformance-test.local/client-metadata.json"
    if SCENARIO.startswith("auth/client-credentials"):
        keys["client_credentials"] = True
    return "[mcp.server.oauth]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def folkmoot(*arguments: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([FOLKMOOT, *arguments], capture_output=True, text=True, check=False)
    print(arguments, done.stdout, done.stderr, file=sys.stderr)
    return done


def sign_in() -> bool:
    with subprocess.Popen([FOLKMOOT, "mcp", "login", "server"], stderr=subprocess.PIPE, text=True) as login:
        for line in login.stderr or ():
            print(line, end="", file=sys.stderr)
            if line.strip().startswith("http"):
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(line.strip()).close()
    return login.returncode == 0


def list_tools() -> list[dict[str, Any]]:
    for _ in range(3):
        listed = folkmoot("tools", "list", "--team", ".", "--json")
        if "needs a sign-in" not in listed.stderr or not sign_in():
            break
    return list(json.loads(listed.stdout or "[]"))


def example_arguments(schema: dict[str, Any]) -> dict[str, Any]:
    return {
        name: EXAMPLES.get(schema["properties"][name].get("type"), "a") for name in schema.get("required", ())
    }


def typed_answer(question: dict[str, Any]) -> str:
    if question["kind"] == "sign_in":
        return "y\n" if sign_in() else "n\n"
    fields = question["schema"]["properties"].values()
    return "y\n" + "".join("\n" if "default" in field else "y\n" for field in fields)


def run_team(calls: list[dict[str, Any]]) -> None:
    replies = [{"agent": "ann", "calls": [call]} for call in calls] + [{"agent": "ann", "text": "Done."}]
    Path("script.toml").write_text(f"replies = {as_toml(replies)}")
    keyboard, terminal = pty.openpty()
    command = [FOLKMOOT, "run", ".", "Begin.", "--json"]
    with subprocess.Popen(command, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE, text=True) as run:
        for line in run.stdout or ():
            print(line, end="", file=sys.stderr)
            event = json.loads(line)
            if event["type"] == "question":
                os.write(keyboard, typed_answer(event).encode())


def as_toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {as_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def use_prompts_and_resources() -> None:
    for prompt in json.loads(folkmoot("mcp", "prompts", "server", "--json").stdout):
        folkmoot("mcp", "prompt", "server", prompt["name"])
    for resource in json.loads(folkmoot("mcp", "resources", "server", "--json").stdout):
        folkmoot("tools", "call", "read_server_resource", json.dumps({"uri": resource["uri"]}), "--team", ".")


def main() -> None:
    Path("team.toml").write_text(f"""
        max_turns = 1
        agents = [{{ name = "ann", tools = ["server/*", "server/resources/*"] }}]
        models.default = {{ provider = "scripted", script = "script.toml" }}
        [mcp.server]
        url = {json.dumps(sys.argv[1])}
        {oauth_table()}""")
    tools = {
        tool["name"]: tool["parameters"] for tool in list_tools() if "_server_resource" not in tool["name"]
    }
    if "toolCalls" in CONTEXT:
        for call in CONTEXT["toolCalls"]:
            folkmoot("tools", "call", call["name"], json.dumps(call["arguments"]), "--team", ".")
    elif "json_schema_echo" in tools:
        run_team([{"name": "json_schema_echo", "arguments": {"schema": tools["json_schema_2020_12_tool"]}}])
    elif tools:
        run_team([{"name": name, "arguments": example_arguments(schema)} for name, schema in tools.items()])
    if SCENARIO == "http-standard-headers":
        use_prompts_and_resources()


if __name__ == "__main__":
    # The suite starts all its scenarios at once. They take turns, so that they do not starve each other.
    with Path("turn.lock").open("w") as turn, tempfile.TemporaryDirectory() as folder:
        fcntl.flock(turn, fcntl.LOCK_EX)
        os.chdir(folder)
        os.environ["FOLKMOOT_STORE"] = "runs.db"
        main()
