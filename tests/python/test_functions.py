"""The program's own functions in each role, and what happens when they misbehave."""

import asyncio
import contextvars
import datetime
import functools
import inspect
import threading
from pathlib import Path

import folkmoot
import pytest
from folkmoot import (
    Agent,
    Block,
    Edge,
    Model,
    ModelCall,
    ModelReply,
    Selector,
    Team,
    Tool,
    ToolCall,
    ToolError,
)
from support import Scripted, calls, of_type, said, speakers


def call(tool, arguments=None, **options):
    """Has a model call the tool once, and returns the result's event."""
    name = tool.name if isinstance(tool, Tool) else folkmoot._app.functions.name_of(tool)
    model = Scripted(ann=[calls(name, **(arguments or {}))])
    result = Team([Agent("ann", tools=[tool])], model=model, max_turns=1, **options).run_sync("Begin.")
    assert result.answer == "ann 2"
    return of_type(result, "tool_result")[0]


class Shelf:
    def count(self, item: str) -> int:
        return len(item)

    async def __call__(self, item: str) -> list[str]:
        return [item]


def days(db, since: datetime.datetime, call: ToolCall, unit: str = "d") -> str:
    return f"{db} {since.year} {unit} {call.caller}"


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        (Shelf().count, {"item": "tea"}, "3"),
        (Shelf(), {"item": "tea"}, '["tea"]'),
        (
            functools.partial(days, "db", unit="h"),
            {"since": "2025-01-31T09:30:00Z", "unit": "x"},
            "db 2025 h ann",
        ),
        (Tool(lambda **given: given, name="raw", parameters={"properties": {"a": {}}}), {"a": 1}, '{"a":1}'),
    ],
)
def test_any_callable_is_a_tool(tool, arguments, expected):
    assert call(tool, arguments).content == expected


def test_two_agents_may_have_different_tools_of_one_name():
    def agent(name):
        def whose() -> str:
            return name

        return Agent(name, tools=[whose])

    model = Scripted(ann=[calls("whose")], bob=[calls("whose")])
    result = Team([agent("ann"), agent("bob")], model=model, max_turns=2).run_sync("Begin.")
    assert [event.content for event in of_type(result, "tool_result")] == ["ann", "bob"]


def test_functions_run_on_the_callers_loop_with_its_context():
    request_id = contextvars.ContextVar("request_id")

    async def on_loop() -> str:
        return f"{request_id.get()} {id(asyncio.get_running_loop())}"

    def in_thread() -> str:
        return f"{request_id.get()} {threading.current_thread() is threading.main_thread()}"

    def model(request):
        return (
            "Done."
            if request.messages[1:]
            else ModelReply(calls=[ModelCall("on_loop", {}), ModelCall("in_thread", "")])
        )

    team = Team([Agent("ann", tools=[on_loop, in_thread])], model=model, max_turns=1)

    async def handle(number):
        request_id.set(number)
        results = {event.content for event in of_type(await team.run("Begin."), "tool_result")}
        assert results == {f"{number} {id(asyncio.get_running_loop())}", f"{number} False"}

    async def main():
        await asyncio.gather(*map(handle, range(20)))

    asyncio.run(main())
    asyncio.run(main())


def raising(error):
    def broken() -> str:
        raise error

    return broken


@pytest.mark.parametrize(
    ("tool", "expected"),
    [
        (raising(KeyError("cup")), "KeyError: 'cup'"),
        (raising(SystemExit(3)), "SystemExit: 3"),
        (raising(asyncio.CancelledError()), "CancelledError"),
        (raising(KeyboardInterrupt()), "KeyboardInterrupt"),
        (raising(StopIteration()), "StopIteration"),
        (Tool(lambda: object(), name="broken"), "has no JSON form"),
    ],
)
def test_an_exception_costs_one_call_and_is_logged(tool, expected, caplog):
    event = call(tool)
    assert event.is_error
    assert expected in event.content
    assert "the function `broken` failed" in caplog.text
    assert "Traceback" in caplog.text


def test_a_tool_error_is_the_models_alone(caplog):
    assert call(raising(ToolError("No cups."))).content == "No cups."
    assert not caplog.text


def test_a_function_that_hangs_times_out():
    was_cancelled = threading.Event()
    release = threading.Event()

    async def waits() -> str:
        try:
            await asyncio.Event().wait()
        finally:
            was_cancelled.set()

    assert "`waits` did not finish within its `timeout` of 200ms" in call(Tool(waits, timeout=0.2)).content
    assert was_cancelled.wait(60)
    members = [
        Agent("ann", function=lambda turn: release.wait()),
        Agent("bob", function=lambda turn: "Hello."),
    ]
    result = Team(members, selector=lambda selection: release.wait(), max_turns=2, timeout=0.5).run_sync(
        "Begin."
    )
    release.set()
    assert "did not finish" in result.messages[1].text
    assert [event.fallback for event in of_type(result, "speaker_selected")] == [True, True]


def test_a_failed_hook_blocks_and_a_failed_condition_is_false():
    @folkmoot.hook("before_tool")
    def guard(moment):
        raise ValueError("oops")

    assert "oops" in call(Shelf().count, {"item": "tea"}, hooks=[guard]).content
    edges = [Edge("ann", "bob", when=lambda _: 1 / 0), Edge("ann", "cy")]
    result = Team([Agent(name) for name in ["ann", "bob", "cy"]], model=Scripted(), edges=edges).run_sync(
        "Begin."
    )
    assert speakers(result) == ["ann", "cy"]
    assert "ZeroDivisionError" in of_type(result, "log")[0].text


def test_a_failed_model_falls_back_or_ends_the_run_resumably():
    is_down = True

    def flaky(request):
        if is_down:
            raise ConnectionError("down")
        return "Back."

    def solo(model):
        return Team([Agent("ann")], model=model, max_turns=1)

    assert solo(Model(flaky, fallbacks=[lambda _: "Spare."])).run_sync("Begin.").answer == "Spare."
    with pytest.raises(folkmoot.RunError, match="ConnectionError: down") as raised:
        solo(flaky).run_sync("Begin.")
    is_down = False
    assert solo(flaky).resume_sync(raised.value.run_id).answer == "Back."


def test_a_model_function_can_use_an_openai_client(provider):
    from openai import OpenAI

    client = OpenAI(base_url=provider.url, api_key="none")

    def model(request):
        message = client.chat.completions.create(model="m", **request.to_openai()).choices[0].message
        made = [ModelCall(it.function.name, it.function.arguments) for it in message.tool_calls or ()]
        return ModelReply(message.content, made, folkmoot.events.Usage(7, 3))

    provider.replies["m"] = [("count", {"item": "tea"}), "Three."]
    result = Team([Agent("ann", "Count.", tools=[Shelf().count])], model=model, max_turns=1).run_sync(
        "Begin."
    )
    system, _, asked, answered = provider.requests[1]["messages"]
    assert (system["content"], answered["content"]) == ("Count.", "3")
    assert answered["tool_call_id"] == asked["tool_calls"][0]["id"]
    assert (result.answer, result.usage.input_tokens) == ("Three.", 14)


@folkmoot.tool
async def stock(item: str) -> int:
    """Counts an item."""
    folkmoot.set_shared("asked", item)
    return 12


@folkmoot.agent
async def clerk(turn):
    turn.chat.set_state("turns", turn.chat.get_state("turns", 0) + 1)
    count = await turn.call_tool_async("stock", {"item": "tea"})
    remark = await turn.ask_async("Well?")
    return f"{count} {folkmoot.get_shared('asked')} {turn.chat.get_state('turns')} {remark}"


@folkmoot.selector
def chair(selection):
    selection.explain("in order")
    return selection.ask("Who?") if len(selection.chat.messages) == 1 else selection.candidates[0]


@folkmoot.hook("after_turn")
def shout(moment):
    return folkmoot.Rewrite([moment.texts[0].upper()]) if moment.member == "bob" else None


SCRIPT = """replies = [
    { agent = "chair", text = "ann" }, { agent = "ann", text = "Fine." },
    { agent = "bob", text = "Good." }, { agent = "ann", text = "Still." },
]"""
EXPECTED = [("ann", "12 tea 1 Fine."), ("bob", "GOOD."), ("ann", "12 tea 2 Still.")]


def test_the_same_functions_work_in_the_program_and_as_a_dropped_plugin():
    Path("script.toml").write_text(SCRIPT)
    Path("plugins").mkdir()
    source = "\n".join(map(inspect.getsource, [stock, clerk, chair, shout]))
    Path("plugins/chair.py").write_text(f"import folkmoot\n{source}")
    common = {"model": "scripted/script.toml", "max_turns": 3}
    own = Team(
        [Agent("ann", function=clerk, tools=[stock]), Agent("bob")], selector=chair, hooks=[shout], **common
    )
    members = [Agent("ann", plugin="chair", tools=["stock"]), Agent("bob")]
    dropped = Team(members, selector=Selector("chair"), hooks=["chair"], folder=".", **common)
    for team in (own, dropped):
        result = team.run_sync("Begin.")
        assert said(result) == EXPECTED
        assert of_type(result, "speaker_selected")[0].reason == "in order"


def test_a_replay_calls_no_function():
    called = []

    def noting(function):
        return functools.wraps(function)(
            lambda *args, **kwargs: called.append(1) or function(*args, **kwargs)
        )

    Path("script.toml").write_text(SCRIPT)
    members = [Agent("ann", function=noting(clerk), tools=[noting(stock)]), Agent("bob")]
    options = {"selector": noting(chair), "hooks": [noting(shout)], "until": noting(lambda _: False)}
    team = Team(members, model="scripted/script.toml", max_turns=3, **options)
    result = team.run_sync("Begin.")
    called.clear()
    assert team.replay_sync(result.id).events == result.events
    assert (said(result), called) == (EXPECTED, [])


def test_a_finished_agent_is_not_called_again_when_its_turn_resumes():
    turns = []
    members = [Agent("ann", function=lambda turn: turns.append(1) or "Once."), Agent("you", kind="human")]
    team = Team(members, pattern="parallel")
    result = team.resume_sync(team.run_sync("Begin.").id, answer="Hello.")
    assert (said(result), turns) == ([("ann", "Once."), ("you", "Hello.")], [1])


def test_an_agent_that_waits_for_an_approval_repeats_no_call():
    paid = []

    def pay(amount: int) -> int:
        paid.append(amount)
        return amount

    def refund() -> str:
        return "refunded"

    def cashier(turn):
        return turn.call_tool("pay", {"amount": 1}) + turn.call_tool("refund")

    team = Team([Agent("ann", function=cashier, tools=[pay, refund], approve=[refund])], max_turns=1)
    result = team.resume_sync(team.run_sync("Begin.").id, answer=True)
    assert (result.answer, paid) == ("1refunded", [1])


def test_a_blocking_call_on_the_loop_is_refused():
    async def asks(turn):
        return turn.ask()

    result = Team([Agent("ann", function=asks)], model=Scripted(), max_turns=1).run_sync("Begin.")
    assert "await turn.ask_async(...)" in result.answer


def test_a_hook_sees_the_chat_of_its_own_team():
    seen = []

    @folkmoot.hook("before_turn")
    def watch(moment):
        seen.append((moment.member, [message.text for message in moment.chat.messages]))
        return Block("no") if moment.member == "cy" else None

    model = Scripted(ann=[calls("helper", task="Help.")])
    members = [Agent("ann", tools=[Agent("helper")]), Agent("cy")]
    Team(members, model=model, hooks=[watch], max_turns=2).run_sync("Begin.")
    assert seen == [("ann", ["Begin."]), ("helper", ["Help."]), ("cy", ["Begin.", "ann 2"])]


def test_a_function_may_run_another_team():
    inner = Team([Agent("bob")], model=Scripted(), max_turns=1)

    def delegate() -> str:
        return inner.run_sync("Help.").answer

    assert call(delegate).content == "bob 1"


def test_a_run_tells_its_functions_the_user_and_takes_state_and_variables():
    seen = []

    def whoami(call: folkmoot.ToolCall) -> str:
        return f"{call.user} {call.session} {folkmoot.get_shared('cart')}"

    @folkmoot.hook("before_model")
    def watch(moment):
        seen.append((moment.chat.user, moment.chat.session, moment.texts[0]))

    ann = Agent("ann", instructions="Serve {name}.", tools=[whoami])
    model = Scripted(ann=[calls("whoami")])
    team = Team([ann], model=model, hooks=[watch], variables={"name": {}}, max_turns=1)
    result = team.run_sync("Go.", user="ada", session="c", state={"cart": [1]}, variables={"name": "Ada"})
    assert of_type(result, "tool_result")[0].content == "ada c [1]"
    assert seen[0] == ("ada", "c", "Serve Ada.")
    with pytest.raises(folkmoot.UsageError, match="no value for the variable `name`"):
        team.run_sync("Go.")
