"""Runs each of AutoGen's recorded chats through `convert`.

They are not in the project, so CI names this file, and puts their folder on the PYTHONPATH.
"""

import json
import re
from pathlib import Path

import folkmoot.autogen
import pytest
import scripted_model
from autogen_agentchat.base import Team
from folkmoot.autogen import _clients

MARK = r"\b(?:ann|bob|cy|dee|summary) \d\b"
CASES = sorted(Path(scripted_model.__file__).parent.glob("autogen/*.json"))
assert CASES


@pytest.mark.parametrize("clients", ["native", "called"])
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_a_converted_team_does_what_autogen_did(path, clients, monkeypatch):
    if clients == "called":
        monkeypatch.setattr(_clients, "native_component", lambda _: None)
    case = json.loads(path.read_text(encoding="utf-8"))
    expected = case["expect"]
    with scripted_model.ScriptedModel(case["script"]) as model:
        text = json.dumps(case["team"]).replace("{BASE_URL}", model.base_url).replace("**********", "none")
        result = folkmoot.autogen.convert(Team.load_component(json.loads(text))).run_sync(case["task"])

    assert {name.startswith("autogen/") for name in result.events[0].models} == {clients == "called"}
    assert result.stop.kind in expected["stop"]
    messages = [message for message in result.messages if message.source != "user"]
    assert [message.source for message in messages] == [message["source"] for message in expected["messages"]]
    for message, recorded in zip(messages, expected["messages"], strict=True):
        assert all(piece in message.text for piece in recorded["contains"]), message
    for name, seen in expected["seen"].items():
        sent = [json.dumps(request["messages"]) for request in model.requests if request["model"] == name]
        assert [sorted(set(re.findall(MARK, text.replace("\\n", " ")))) for text in sent] == seen
