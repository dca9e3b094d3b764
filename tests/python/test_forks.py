"""Forks, messages to a running chat, and the planner's settings."""

import asyncio
import subprocess

import folkmoot
import pytest
from folkmoot import Agent, NotFoundError, Planner, Team, TeamError, UsageError, stop
from folkmoot._app import binary
from support import ROOT


def texts(result):
    return [message.text for message in result.messages]


def test_a_fork_keeps_the_earlier_turns_and_calls_functions_only_for_its_own():
    taken = []

    def count(turn):
        taken.append(len(turn.chat.messages))
        return f"after {turn.chat.messages[-1].text}"

    team = Team([Agent("ann", function=count), Agent("bob", function=count)], max_turns=2)
    source = team.run_sync("go")
    fork = team.fork_sync(source.id, at=2, say="wait", speaker="ann")
    assert texts(fork) == ["go", "after go", "wait", "after wait"]
    assert (fork.messages[-1].source, taken) == ("ann", [1, 2, 3])
    assert folkmoot.default_host.result_sync(fork.id) == fork

    async def streamed():
        return [event.content async for event in team.fork_stream(source.id, at=2) if event.type == "message"]

    assert asyncio.run(streamed()) == ["after after go"]
    with pytest.raises(UsageError, match="turn 1 to 3"):
        team.fork_sync(source.id, at=4)
    with pytest.raises(NotFoundError):
        team.fork_sync("nothing", at=1)


def test_a_message_can_be_sent_from_the_loop_that_reads_the_events():
    def repeat(turn):
        heard = any(message.text == "enough" for message in turn.chat.messages)
        return "DONE" if heard else f"number {len(turn.chat.messages)}"

    async def main():
        run = Team([Agent("ann", function=repeat)], stop=stop.text("DONE"), max_turns=10_000).stream("go")
        with pytest.raises(UsageError, match="has not started"):
            await run.send("early")
        async for event in run:
            if event.type == "run_started":
                # This lets the run fill its buffers and pause.
                await asyncio.sleep(0.2)
                await run.send("enough")
        with pytest.raises(UsageError, match="has ended"):
            await run.send("late")
        return run.result

    assert texts(asyncio.run(main()))[-2:] == ["enough", "DONE"]


def test_a_planner_has_its_own_model_and_settings():
    planner = Planner(name="Boss", model=lambda request: "Ask ann.", approve=True)
    waiting = Team([Agent("ann", model=lambda request: "Hi.")], planner=planner).run_sync("go")
    assert (waiting.stop.kind, waiting.questions[0].source) == ("waiting", "Boss")
    with pytest.raises(TeamError, match="max_steps"):
        Team([Agent("ann")], model=lambda request: "Hi.", planner=Planner(max_steps=-1)).check()


def test_evaluations_are_listed_only_when_asked():
    desk = ROOT / "examples/help-desk"
    subprocess.run([binary.find(), "eval", desk, desk / "cases.jsonl"], check=True, capture_output=True)
    assert folkmoot.default_host.runs_sync(team="help-desk") == []
    assert len(folkmoot.default_host.runs_sync(team="help-desk", evaluations=True)) == 4
