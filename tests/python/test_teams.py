"""Building, loading and running teams."""

import asyncio
import dataclasses
import json
from pathlib import Path

import folkmoot
import pydantic
import pytest
from folkmoot import Agent, Deny, Edge, Model, Selector, Team, TeamError, UsageError, stop
from support import ROOT, Scripted, calls, of_type, said, speakers

HOST = folkmoot.default_host


def team(names="ann bob cy", model=None, **options):
    return Team([Agent(name) for name in names.split()], model=model or Scripted(), **options)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"max_turns": 4}, "ann bob cy ann"),
        ({"pattern": "sequence"}, "ann bob cy"),
        ({"pattern": "parallel", "merge": "ann"}, "bob cy ann"),
        ({"pattern": "selector", "max_turns": 2, "model": Scripted(selector=["cy", "ann"])}, "cy ann"),
        (
            {"selector": Selector(random=True, transitions={"user": ["cy"], "cy": ["bob"]}), "max_turns": 2},
            "cy bob",
        ),
        ({"edges": [Edge("cy", ["ann", "bob"])]}, "cy ann bob"),
        ({"edges": [Edge("ann", "bob", when="ann 1"), Edge("ann", "cy", unless="ann 1")]}, "ann bob"),
        (
            {
                "edges": [
                    Edge("ann", "bob", when=lambda _: False),
                    Edge("ann", "cy", when=lambda m: m.turn == 1),
                ]
            },
            "ann cy",
        ),
        ({"until": lambda chat: chat.messages[-1].source == "bob"}, "ann bob"),
        ({"pattern": "sequence", "until": lambda chat: True}, "ann"),
    ],
)
def test_patterns(options, expected):
    assert speakers(team(**options).run_sync("Begin.")) == expected.split()


def test_a_swarm_hands_off():
    model = Scripted(ann=[calls("transfer_to_cy")])
    agents = [Agent("ann", handoffs=["cy"]), Agent("bob"), Agent("cy")]
    result = Team(agents, model=model, pattern="swarm", stop=stop.source("cy")).run_sync("Begin.")
    assert [(it.source, it.handoff) for it in result.messages[1:]] == [("ann", "cy"), ("cy", None)]


def ping() -> str:
    """Answers."""
    return "pong"


@pytest.mark.parametrize(
    ("condition", "kind", "turns"),
    [
        (stop.text("1", sources="bob"), "text", 2),
        (stop.marker("bob 1"), "text", 2),
        (stop.messages(3), "messages", 2),
        (stop.tokens(1), "tokens", 1),
        (stop.input_tokens(1), "tokens", 1),
        (stop.output_tokens(1), "tokens", 1),
        (stop.cost(0.000001), "cost", 1),
        (stop.source("bob"), "source", 2),
        (stop.reply(), "source", 1),
        (stop.tool("ping"), "tool", 1),
        (stop.call("ping"), "tool", 1),
        (stop.handoff("ann"), "handoff", 4),
        (stop.text("never") | stop.timeout(600) | stop.messages(2), "messages", 1),
        (stop.source("ann") & stop.source("bob") & stop.messages(4), "messages", 3),
    ],
)
def test_stop_conditions(condition, kind, turns):
    script = Scripted(ann=[calls("ping")], bob=["bob 1", calls("transfer_to_ann")])
    model = Model(script, price={"input": 1, "output": 1})
    agents = [Agent("ann", tools=[ping]), Agent("bob", handoffs=["ann"])]
    result = Team(agents, model=model, stop=condition).run_sync("Begin.")
    assert (result.stop.kind, result.turns) == (kind, turns)


def test_a_timeout_cuts_a_turn_short():
    async def never(request):
        await asyncio.Event().wait()

    assert team(model=never, stop=stop.timeout(0.05)).run_sync("Begin.").stop.kind == "timeout"


def test_conditions_are_not_joined_with_or():
    with pytest.raises(TypeError, match=r"with `\|`"):
        _ = stop.text("a") or stop.text("b")


def test_teams_and_agents_nest():
    Path("inner.toml").write_text(
        'name = "filed"\nmax_turns = 1\nagents = [{ name = "dee", tools = ["ping"] }]'
    )
    Path("inner.toml").write_text(
        Path("inner.toml").read_text() + '\nmodels.default = { provider = "scripted", script = "s.toml" }'
    )
    Path("s.toml").write_text(
        'replies = [{ agent = "dee", calls = [{ name = "ping" }] }, { agent = "dee", text = "dee" }]'
    )
    model = Scripted(ann=[calls("helper", task="Help.")])
    inner = Team([Agent("bob"), Agent("cy")], name="pair", pattern="sequence")
    members = [Agent("ann", tools=[Agent("helper")]), inner, folkmoot.load("inner.toml", tools=[ping])]
    result = Team(members, model=model, pattern="sequence").run_sync("Begin.")
    assert [(*it.within, it.source) for it in result.messages if it.source != "user"] == [
        ("helper", "helper"),
        ("ann",),
        ("pair", "bob"),
        ("pair", "cy"),
        ("filed", "dee"),
    ]
    assert of_type(result, "tool_result")[-1].content == "pong"


class Verdict(pydantic.BaseModel):
    score: int = pydantic.Field(ge=1, le=5)
    note: str | None = None

    @pydantic.field_validator("note")
    @classmethod
    def is_polite(cls, note):
        assert note != "rude"
        return note


@dataclasses.dataclass
class Point:
    x: int


@pytest.mark.parametrize(
    ("output", "replies", "expected"),
    [
        (Verdict, ['{"score": 9}', '```json\n{"score": 4}\n```'], Verdict(score=4)),
        (Point, ['{"x": 1}'], Point(1)),
        ({"type": "object", "properties": {"x": {"default": None}}}, ['{"x": 1}'], {"x": 1}),
    ],
)
def test_structured_output(output, replies, expected):
    agents = [Agent("ann", output=output), Agent("bob")]
    assert (
        Team(agents, model=Scripted(ann=replies), pattern="sequence").run_sync("Rate it.").output == expected
    )


def test_an_answer_that_a_validator_refuses_raises_with_the_run():
    model = Scripted(ann=['{"score": 1, "note": "rude"}'])
    with pytest.raises(folkmoot.RunError, match="ann's answer is invalid") as raised:
        Team([Agent("ann", output=Verdict)], model=model, max_turns=1).run_sync("Rate it.")
    assert "rude" in raised.value.result.answer


def test_a_providers_model_takes_its_server_and_key_from_the_environment_as_it_is_now(provider, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    solo = team("ann", model="openai/small", max_turns=1)
    with pytest.raises(TeamError, match="needs a key"):
        solo.run_sync("Begin.")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdef")
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    provider.replies["small"] = ["The key is sk-0123456789abcdef."]
    assert "sk-0123" not in solo.run_sync("Begin.").answer
    assert provider.requests[0]["headers"]["authorization"] == "Bearer sk-0123456789abcdef"


def test_text_stays_text(monkeypatch):
    monkeypatch.setenv("PRIVATE", "private")
    instructions = 'Say ${PRIVATE}, $${PRIVATE} and "\\\n\0.'
    model = Scripted(**{"架构师": ["<script>alert(1)</script> \ud83d"]})
    result = Team([Agent("架构师", instructions)], model=model, max_turns=1).run_sync("<b>Begin.</b>")
    assert model.requests[0].instructions == instructions
    assert result.answer == "<script>alert(1)</script> ?"
    assert "&lt;script&gt;" in result._repr_html_()
    assert "<b>Begin" not in result._repr_html_()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: team(max_turn=1), "max_turn: unknown key `max_turn`\nhint: did you mean `max_turns`"),
        (
            lambda: Team([Agent("a"), Agent("b", tools=[ping, "pong"])], model=Scripted()),
            r"agents\[1\].tools\[1\]: ",
        ),
        (
            lambda: Team([Team([Agent("a", handoffs=["x"])], name="t")], model=Scripted()),
            r"agents\[0\].team.agents\[0\].handoffs",
        ),
        (lambda: team(state={"a": [None]}), r"state.a\[0\]: this cannot be null"),
        (lambda: Team([Agent("a")]), "has no model"),
        (lambda: Team([]), "agent"),
        (lambda: folkmoot.load("missing.toml"), "missing.toml"),
    ],
)
def test_an_invalid_team_says_where(build, message):
    with pytest.raises(TeamError, match=message):
        build().check()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Agent("a", tools=ping), "`tools` is a list"),
        (lambda: Agent("a", tools=[1]), "a tool is a function"),
        (lambda: Agent("a", model="gpt"), "provider/name"),
        (lambda: Team(["ann"]), "Agents and Teams"),
        (lambda: team(stop=len), "`until` takes a function"),
        (lambda: team(hooks=[len]), "names no points"),
    ],
)
def test_a_wrong_type_is_refused_at_once(build, message):
    with pytest.raises(TypeError, match=message):
        build()


def test_a_team_in_code_loads_plugins_only_from_a_folder_that_it_names():
    Path("plugins").symlink_to(ROOT / "examples/design-review/plugins")
    selector = Selector("review-flow")
    assert team(selector=selector, folder=".").check().name == "ann, bob, cy"
    with pytest.raises(TeamError, match="review-flow"):
        team(selector=selector).check()


def test_a_stream_gives_typed_events_and_then_the_result():
    def fragments(request):
        yield from ["Snow ", "falls."]

    async def main():
        run = team("ann", model=fragments, max_turns=1).stream("Begin.")
        return run, [event async for event in run]

    run, events = asyncio.run(main())
    assert (events[0].run, events[-1].stop.kind) == (run.id, "turns")
    assert "".join(it.text for it in events if isinstance(it, folkmoot.events.TextDelta)) == "Snow falls."
    assert run.result.events == [event for event in events if event.type != "text_delta"]
    assert [folkmoot.events.from_dict(json.loads(json.dumps(it.to_dict()))).type for it in events]
    assert folkmoot.events.from_dict({"type": "later"}) is None


def test_a_run_stops_after_its_turn_and_resumes():
    async def main():
        trio = team(max_turns=500)
        run = trio.stream("Begin.")
        async for _ in run:
            run.stop()
        again = trio.resume_stream(run.id)
        return run.result, [event async for event in again], again.result

    first, events, whole = asyncio.run(main())
    assert first.stop.kind == "external"
    assert len([event for event in events if event.type == "message"]) == 500 - first.turns
    assert (len(whole.messages), len(of_type(whole, "run_started"))) == (501, 1)


def test_a_session_remembers_and_users_are_apart():
    model = Scripted()
    solo = team("ann", model=model, max_turns=1)
    for task, user in [("One.", "ada"), ("Two.", "ada"), ("Three.", "bo")]:
        solo.run_sync(task, session="s", user=user)
    assert [[it.text for it in request.messages] for request in model.requests[1:]] == [
        ["One.", "ann 1", "Two."],
        ["Three."],
    ]


def test_files_are_attached():
    Path("a.csv").write_text("1,2")
    solo = team("ann", max_turns=1)
    assert "1,2" in solo.run_sync("Add.", files=[Path("a.csv")]).messages[0].text
    with pytest.raises(UsageError, match="cannot attach"):
        solo.run_sync("Add.", files={"../b.csv": b"3"})


def guarded(paid, **options):
    def pay(amount: int) -> str:
        paid.append(amount)
        return "paid"

    model = Scripted(ann=[calls("pay", amount=5)])
    return Team([Agent("ann", tools=[pay], approve=[pay])], model=model, max_turns=1, **options)


@pytest.mark.parametrize(
    ("reply", "expected"), [(True, "paid"), (False, "den"), (Deny("too much"), "too much")]
)
def test_an_approval_is_answered_in_place(reply, expected):
    paid = []
    result = guarded(paid).run_sync(
        "Pay.", on_question=lambda question: question.arguments == {"amount": 5} and reply
    )
    assert expected in of_type(result, "tool_result")[0].content.lower().replace("refused", "denied")
    assert paid == [5] * (reply is True)


def test_a_waiting_run_takes_its_answer_later():
    paid = []
    shop = guarded(paid)
    waiting = shop.run_sync("Pay.")
    assert (waiting.stop.kind, waiting.questions[0].tool, paid) == ("waiting", "pay", [])
    with pytest.raises(UsageError, match="approve or deny"):
        shop.resume_sync(waiting.id, answer="yes")
    with pytest.raises(UsageError, match="the team's settings"):
        guarded(paid, state={"a": 1}).resume_sync(waiting.id, answer=True)
    done = shop.resume_sync(waiting.id, answers={waiting.questions[0].id: True})
    assert (done.stop.kind, paid, said(done)) == ("turns", [5], [("ann", "ann 2")])
    assert shop.resume_sync(done.id).messages == done.messages


def test_a_person_takes_turns():
    members = [Agent("ann"), Agent("you", kind="human")]
    result = Team(members, model=Scripted(), max_turns=2).run_sync("Begin.", on_question=lambda _: "Thanks.")
    assert said(result) == [("ann", "ann 1"), ("you", "Thanks.")]


def test_stored_runs_are_listed_read_cancelled_and_deleted():
    result = guarded([], name="stored").run_sync("Pay.", user="ada")
    [summary] = HOST.runs_sync(team="stored")
    assert (summary.id, summary.user, summary.task, summary.status) == (result.id, "ada", "Pay.", "waiting")
    assert summary.started.tzinfo
    assert HOST.result_sync(result.id) == result
    asyncio.run(HOST.cancel(result.id))
    assert HOST.result_sync(result.id).stop.kind == "cancelled"
    asyncio.run(HOST.delete(result.id))
    with pytest.raises(folkmoot.NotFoundError):
        HOST.result_sync(result.id)


def test_code_calls_the_programs_tools_and_leaves_files():
    model = Scripted(ann=[calls("run_code", code="open('out.txt', 'w').write(ping())")])
    members = [Agent("ann", tools=["run_code", ping])]
    result = Team(members, model=model, max_turns=1, code={"timeout": 30, "memory": 1 << 30}).run_sync("Go.")
    assert result.files == ["out.txt"]
    assert HOST.read_file_sync(result.id, "out.txt") == b"pong"
    with pytest.raises(folkmoot.NotFoundError):
        HOST.read_file_sync(result.id, "../../runs.db")


def test_inner_tables_take_numbers_too_and_an_executor_takes_from():
    runner = Agent("runner", kind="executor", from_=["ann"])
    peers = {"peer": {"url": "http://127.0.0.1:1", "timeout": 30, "max_reply": 1 << 20}}
    model = Scripted(ann=["```python\nprint(6 * 7)\n```"])
    result = Team([Agent("ann"), runner], model=model, max_turns=2, a2a=peers).run_sync("Go.")
    assert "42" in result.answer

    HOST.cancel_sync(result.id)
    with pytest.raises(UsageError):
        HOST.send_sync(result.id, "Too late.")
    HOST.delete_sync(result.id)
    with pytest.raises(folkmoot.NotFoundError):
        HOST.result_sync(result.id)
