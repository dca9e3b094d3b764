"""Teams, whether they are built in code or loaded."""

import base64
import json
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from folkmoot import _schema
from folkmoot._app import functions, threads, values
from folkmoot._app.agent import Agent, tool_names
from folkmoot._app.description import Description
from folkmoot._app.errors import TeamError, UsageError
from folkmoot._app.functions import AnyFunction, Tool
from folkmoot._app.host import Host, default_host
from folkmoot._app.loader import Loader
from folkmoot._app.parts import Edge, Model, ModelLike, Planner, Selector, SelectorFunction
from folkmoot._app.results import OnQuestion, Reply, Result, encode_reply
from folkmoot._app.run import Run
from folkmoot._app.values import Path
from folkmoot._chat import Chat
from folkmoot._roles import Moment, Verdict

if TYPE_CHECKING:
    from folkmoot.stop import Condition

Pattern: TypeAlias = Literal["round-robin", "selector", "swarm", "graph", "sequence", "parallel", "planner"]
Files: TypeAlias = Iterable[Path] | Mapping[str, bytes]


class Team:
    """A team of agents. It never changes, so any number of runs can use it at once.

    Args:
        agents: Its members. A `Team` among them takes its turns as one agent.
        name: Sessions and memories belong to a team's name. The default joins its agents' names.
        model: The model of each agent that has none, and of the selector.
        pattern: Who speaks when. The default follows from the next three, or is a round robin.
        selector: A function of a `Selection`, or a `Selector`.
        planner: The settings of a lead who plans the work.
        edges: For a graph, who speaks after whom.
        start: For a graph, who speaks first.
        stop: A condition from `folkmoot.stop`.
        until: A function of the `Chat`, which is called after each turn. If it is true, the run ends.
        max_turns: The default is 100, unless `stop` is sure to hold in the end.
        hooks: Functions that have `@folkmoot.hook(...)`, and the names of plugins.
        repeatable: The tools that a resumed run may call again.
        state: The initial values of the shared state.
        code: The sandbox's settings, which are those of `Sandbox`.
        timeout: How many seconds one call of one of your functions may take. The default is 60, and
            600 for an agent or a model.
        folder: The team loads the plugins in this folder's `plugins`, and its paths are relative to it.
        host: The default is `folkmoot.default_host`.
        settings: The other keys of a team file, such as `merge`, `variables` or `plugins`.
    """

    def __init__(
        self,
        agents: Sequence["Agent | Team"],
        *,
        name: str | None = None,
        model: ModelLike | None = None,
        pattern: Pattern | None = None,
        selector: SelectorFunction | Selector | None = None,
        planner: Planner | None = None,
        edges: Sequence[Edge] = (),
        start: str | Sequence[str] | None = None,
        stop: "Condition | None" = None,
        until: Callable[[Chat], bool | Awaitable[bool]] | None = None,
        max_turns: int | None = None,
        hooks: Sequence[Callable[[Moment], Verdict | Awaitable[Verdict]] | str] = (),
        repeatable: Sequence[AnyFunction | Tool | str] = (),
        state: Mapping[str, object] | None = None,
        code: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        folder: Path | None = None,
        host: Host | None = None,
        **settings: Any,
    ) -> None:
        members = list(map(_as_agent, values.as_list("agents", agents)))
        self.name = name or ", ".join(member.name for member in members) or "team"
        default_model = None if model is None else Model.of(model)
        chooser = selector if selector is None or isinstance(selector, Selector) else Selector(selector)
        if not isinstance(planner, Planner | None):
            raise TypeError(f"`planner` is a Planner, not a {type(planner).__name__}")
        edges = values.as_list("edges", edges)
        guards = [it if isinstance(it, str) else functions.hook(it) for it in values.as_list("hooks", hooks)]
        known = {
            "name": self.name,
            "pattern": pattern or _default_pattern(chooser, planner, edges),
            "stop": None if stop is None else _stop_table(stop),
            "max_turns": max_turns,
            "repeatable": tool_names("repeatable", repeatable) or None,
            "state": state and json.loads(_schema.to_json(state)),
            "code": code and values.table(code),
        }
        plain = values.table({**settings, **known})

        def describe(description: Description) -> dict[str, Any]:
            add = description.functions.add
            subagents: dict[Agent, Any] = {}
            table = {
                "agents": [member._describe(description, subagents) for member in members],
                "subagents": list(subagents.values()) or None,
                "models": default_model and {"default": description.model_table(default_model)},
                "selector": chooser and description.selector_table(chooser),
                "planner": planner and description.planner_table(planner),
                "graph": description.graph_table(edges, start) if edges or start else None,
                "until": until and add(functions.chat_condition(until)),
                "hooks": [hook if isinstance(hook, str) else add(hook) for hook in guards] or None,
            }
            return plain | values.table(table)

        description = Description(timeout)
        table = describe(description)
        table["models"] = table.get("models", {}) | description.models
        location = os.path.abspath(folder or ".")
        description.source = {"description": {"team": table, "folder": location, "has_plugins": bool(folder)}}
        self._attach(description, host)
        self._describe: Callable[[Description], dict[str, Any] | str] | None = describe
        self._summary: str | None = plain.get("description")

    async def run(
        self,
        task: str | None = None,
        *,
        session: str | None = None,
        user: str | None = None,
        files: Files = (),
        state: Mapping[str, object] | None = None,
        variables: Mapping[str, str] | None = None,
        workspace: Path | None = None,
        on_question: OnQuestion | None = None,
    ) -> Result:
        """Runs the team until it stops. Cancelling the task that awaits this cancels the run.

        Args:
            task: The default is the team's own `task`.
            session: The conversation to continue or begin.
            user: Whom the run is for. Users share no conversations or memories.
            files: Attachments: paths, or a mapping of names to bytes.
            state: Keys to set in the shared state before the first turn.
            variables: The values of the variables in the instructions.
            workspace: The folder that code works in. The default is a new one for the run or its session.
            on_question: Answers the run's questions, such as approvals. Without it, the run stops as
                `waiting`, and `resume` takes the answer.

        Raises:
            TeamError: If the team is invalid.
            RunError: If a model or the store fails.
            HostError: If the host's process dies.
        """
        return await self.stream(
            task,
            session=session,
            user=user,
            files=files,
            state=state,
            variables=variables,
            workspace=workspace,
            on_question=on_question,
        )._wait()

    def run_sync(
        self,
        task: str | None = None,
        *,
        session: str | None = None,
        user: str | None = None,
        files: Files = (),
        state: Mapping[str, object] | None = None,
        variables: Mapping[str, str] | None = None,
        workspace: Path | None = None,
        on_question: OnQuestion | None = None,
    ) -> Result:
        """Does what `run` does, without `await`. Ctrl-C cancels the run."""
        return threads.run_sync(
            self.run(
                task,
                session=session,
                user=user,
                files=files,
                state=state,
                variables=variables,
                workspace=workspace,
                on_question=on_question,
            )
        )

    def stream(
        self,
        task: str | None = None,
        *,
        session: str | None = None,
        user: str | None = None,
        files: Files = (),
        state: Mapping[str, object] | None = None,
        variables: Mapping[str, str] | None = None,
        workspace: Path | None = None,
        on_question: OnQuestion | None = None,
    ) -> Run:
        """Does what `run` does, and gives the events as they happen."""
        if not isinstance(task, str | None):
            raise TypeError(f"a task is a string, not a {type(task).__name__}")
        if "" in (session, user):
            raise UsageError("`session` and `user` cannot be empty")
        start = {
            "task": task,
            "session": session,
            "user": user,
            "files": _attachments(files),
            "state": json.loads(_schema.to_json(dict(state or {}))),
            "variables": dict(variables or {}),
            "workspace": workspace and os.path.abspath(workspace),
        }
        return Run(self._loader, {"start": start}, on_question)

    async def resume(
        self,
        run_id: str,
        *,
        answer: Reply | None = None,
        answers: Mapping[str, Reply] | None = None,
        accept_changes: bool = False,
        on_question: OnQuestion | None = None,
    ) -> Result:
        """Continues a stored run from its last recorded step. No finished call is made again.

        Args:
            run_id: The run's id.
            answer: The answer to the one question that the run waits for.
            answers: Answers to several questions, by their ids.
            accept_changes: Whether to continue even if this team differs from the run's.
            on_question: As for `run`.
        """
        return await self.resume_stream(
            run_id, answer=answer, answers=answers, accept_changes=accept_changes, on_question=on_question
        )._wait()

    def resume_sync(
        self,
        run_id: str,
        *,
        answer: Reply | None = None,
        answers: Mapping[str, Reply] | None = None,
        accept_changes: bool = False,
        on_question: OnQuestion | None = None,
    ) -> Result:
        """Does what `resume` does, without `await`."""
        return threads.run_sync(
            self.resume(
                run_id, answer=answer, answers=answers, accept_changes=accept_changes, on_question=on_question
            )
        )

    def resume_stream(
        self,
        run_id: str,
        *,
        answer: Reply | None = None,
        answers: Mapping[str, Reply] | None = None,
        accept_changes: bool = False,
        on_question: OnQuestion | None = None,
    ) -> Run:
        """Does what `resume` does, and gives the new events as they happen."""
        resume = {
            "run": run_id,
            "answer": None if answer is None else encode_reply(answer),
            "answers": {question: encode_reply(reply) for question, reply in (answers or {}).items()},
            "accept_changes": accept_changes,
        }
        return Run(self._loader, {"resume": resume}, on_question)

    async def fork(
        self,
        run_id: str,
        *,
        at: int,
        say: str | None = None,
        speaker: str | None = None,
        session: str | None = None,
        on_question: OnQuestion | None = None,
    ) -> Result:
        """Starts a new run with this team from a stored run's earlier turns, which are not taken again.

        Args:
            run_id: The stored run's id.
            at: The turn to take afresh, counted from 1.
            say: A message from the user to add before that turn.
            speaker: The member who takes that turn. By default the team's pattern chooses.
            session: The id of a new conversation to begin with the fork.
            on_question: As for `run`.
        """
        return await self.fork_stream(
            run_id, at=at, say=say, speaker=speaker, session=session, on_question=on_question
        )._wait()

    def fork_sync(
        self,
        run_id: str,
        *,
        at: int,
        say: str | None = None,
        speaker: str | None = None,
        session: str | None = None,
        on_question: OnQuestion | None = None,
    ) -> Result:
        """Does what `fork` does, without `await`."""
        return threads.run_sync(
            self.fork(run_id, at=at, say=say, speaker=speaker, session=session, on_question=on_question)
        )

    def fork_stream(
        self,
        run_id: str,
        *,
        at: int,
        say: str | None = None,
        speaker: str | None = None,
        session: str | None = None,
        on_question: OnQuestion | None = None,
    ) -> Run:
        """Does what `fork` does, and gives the new events as they happen."""
        if "" in (say, session):
            raise UsageError("`say` and `session` cannot be empty")
        fork = {"run": run_id, "at": at, "say": say, "speaker": speaker, "session": session}
        return Run(self._loader, {"fork": fork}, on_question)

    async def replay(self, run_id: str) -> Result:
        """Runs a stored run again from its record. No model and none of your functions is called.

        Raises:
            RunError: If this team would do something other than the run did.
        """
        return await Run(self._loader, {"replay": {"run": run_id}}, None)._wait()

    def replay_sync(self, run_id: str) -> Result:
        """Does what `replay` does, without `await`."""
        return threads.run_sync(self.replay(run_id))

    def check(self) -> "Team":
        """Loads the team before its first run, so that a `TeamError` comes early. Returns the team."""
        self.name = self._loader.load_sync()
        return self

    def __repr__(self) -> str:
        return f"Team({self.name!r})"

    @classmethod
    def _from_description(cls, description: Description, host: Host | None) -> "Team":
        """Makes a team whose members only the host knows, and checks it."""
        team = cls.__new__(cls)
        team._attach(description, host)
        team._describe = None
        team._summary = None
        return team.check()

    def _attach(self, description: Description, host: Host | None) -> None:
        self.host = host or default_host
        self._loader = Loader(self.host, description)

    def _describe_as_inner(self, outer: Description) -> dict[str, Any] | str:
        if not self._describe:
            raise TeamError(
                f"`{self.name}` cannot be inside another team\n"
                "hint: an inner team is built in code, or loaded from a .toml file with no `model`"
            )
        return self._describe(outer)


def load(
    team: Path,
    *,
    model: str | None = None,
    tools: Sequence[AnyFunction | Tool] = (),
    timeout: float | None = None,
    host: Host | None = None,
) -> Team:
    """Loads a `.toml` file, a folder that holds `team.toml`, or AutoGen's `.json`.

    Args:
        team: The path. If the host is a server, this is the name of one of its teams.
        model: Replaces every model of the team, as `"provider/name"`.
        tools: Functions that the file's agents may name in their `tools`.
        timeout: How many seconds a call of one of those functions may take.
        host: The default is `folkmoot.default_host`.
    """
    description = Description(timeout)
    if host and host._server:
        if model or tools:
            raise UsageError("a server's team has its own models and tools")
        description.source = {"served": {"name": team}}
        return Team._from_description(description, host)

    path = os.path.abspath(team)
    own_tools = list(map(functions.tool, values.as_list("tools", tools)))
    if model and model.startswith("scripted/"):
        # The host's process may have been started in another folder.
        model = f"scripted/{os.path.abspath(model.removeprefix('scripted/'))}"

    def describe(description: Description) -> str:
        for tool in own_tools:
            description.add_file_tool(tool)
        return path

    description.source = {"file": {"path": describe(description), "model": model}}
    loaded = Team._from_description(description, host)
    loaded._describe = None if model else describe
    return loaded


def _as_agent(member: "Agent | Team") -> Agent:
    if isinstance(member, Team):
        return Agent(member.name, description=member._summary, team=member)
    if not isinstance(member, Agent):
        raise TypeError(f"a team's members are Agents and Teams, not a {type(member).__name__}")
    return member


def _default_pattern(
    selector: Selector | None, planner: Planner | None, edges: Sequence[Edge]
) -> Pattern | None:
    if selector:
        return "selector"
    if planner:
        return "planner"
    return "graph" if edges else None


def _stop_table(stop: object) -> object:
    if not hasattr(stop, "table"):
        raise TypeError(
            '`stop` is a condition such as folkmoot.stop.text("DONE")\nhint: `until` takes a function'
        )
    return stop.table


def _attachments(files: Files) -> list[dict[str, str]]:
    if isinstance(files, Mapping):
        contents = list(files.items())
    else:
        contents = [(os.path.basename(path), _read(path)) for path in values.as_list("files", files)]
    return [{"name": name, "data": base64.b64encode(data).decode()} for name, data in contents]


def _read(path: Path) -> bytes:
    with open(path, "rb") as file:
        return file.read()
