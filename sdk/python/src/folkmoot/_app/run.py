"""A run as it goes."""

import asyncio
import dataclasses
import json
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any

from folkmoot._app import threads
from folkmoot._app.calls import Callback, Request
from folkmoot._app.errors import HostError, RunError, UsageError
from folkmoot._app.loader import Loader
from folkmoot._app.results import (
    OnQuestion,
    Result,
    decode_events,
    decode_question,
    decode_result,
    encode_reply,
)
from folkmoot.events import Event


class Run:
    """A run's events, for `async for`. The run starts when the loop does.

    It pauses while its events go unread, and leaving the loop early cancels it.
    """

    def __init__(
        self,
        loader: Loader,
        action: dict[str, Any],
        on_question: OnQuestion | None,
    ) -> None:
        self._loader = loader
        self._action = action
        self._on_question = on_question
        self._request: Request | None = None
        self._has_started = False
        self._signals: list[str] = []
        self._pending_sends = 0
        self._latest_batch_read: asyncio.Future[None] | None = None
        self._story: list[Event] = []
        self._result: Result | None = None
        self.id: str | None = action.get("resume", {}).get("run")
        """The run's id, from its first event on."""

    @property
    def result(self) -> Result:
        """The result, from the last event on."""
        if not self._result:
            raise UsageError("the run has not ended\nhint: read its events with `async for` first")
        return self._result

    def stop(self) -> None:
        """Ends the run when its current turn is over."""
        self._signal("stop")

    def cancel(self) -> None:
        """Ends the run at once. Its last event still comes."""
        self._signal("cancel")

    async def send(self, message: str) -> None:
        """Sends a message from the user, and waits until it has joined the chat before the next turn.

        Raises:
            UsageError: If the run has not started, or ends first.
        """
        if not (self.id and self._story):
            raise UsageError("the run has not started\nhint: send after its first event")
        # The run must not pause meanwhile, because the loop that reads its events may be waiting here.
        self._pending_sends += 1
        if self._latest_batch_read:
            threads.settle(self._latest_batch_read, None)
        try:
            await self._loader.host.send(self.id, message)
        finally:
            self._pending_sends -= 1

    async def __aiter__(self) -> AsyncGenerator[Event, None]:
        # Each batch comes with the future that lets the run go on. `None` says that the run is over.
        batches: asyncio.Queue[tuple[list[Event], asyncio.Future[None]] | None] = asyncio.Queue()

        async def deliver(events: list[Event]) -> None:
            is_read = asyncio.get_running_loop().create_future()
            batches.put_nowait((events, is_read))
            self._latest_batch_read = is_read
            if not self._pending_sends:
                await is_read

        request = await self._start(deliver)
        request.response.add_done_callback(lambda _: batches.put_nowait(None))
        try:
            while batch := await batches.get():
                events, is_read = batch
                threads.settle(is_read, None)
                for event in events:
                    yield event
        finally:
            await request.cancel()
        for event in await self._finish(request):
            yield event
        self._raise_if_failed()

    async def _wait(self) -> Result:
        await self._finish(await self._start(deliver=None))
        self._raise_if_failed()
        return self.result

    async def _start(self, deliver: Callable[[list[Event]], Awaitable[None]] | None) -> Request:
        if self._has_started:
            raise UsageError("a run's events can be read only once\nhint: its `result` has them all")
        self._has_started = True
        team = await self._loader.load()

        async def handle(callback: Callback) -> object:
            if callback.method == "question":
                return await self._ask(callback)
            if callback.method != "events":
                return await self._loader.description.functions.call(callback)
            events = self._add(callback.params)
            if deliver:
                await deliver(events)
            return None

        params = {
            "team": team.number,
            "action": self._action,
            "streams": deliver is not None,
            "asks": self._on_question is not None,
        }
        self._request = Request(team.connection, "run", params, handle)
        for signal in self._signals:
            self._request.signal(signal)
        return self._request

    async def _finish(self, request: Request) -> list[Event]:
        """Waits for the run's end, and returns the events that came with it."""
        try:
            end = await request.result()
        except HostError as error:
            if not self.id:
                raise
            named = HostError(f"{error}\nhint: team.resume({self.id!r}) continues the run")
            named.run_id = self.id
            raise named from None
        last = self._add(end["events"])
        # A resumed run or a fork has its `run_started` among its earlier events too.
        story = [*decode_events(end["earlier"]), *self._story[1:]] if end["earlier"] else self._story
        self._result = self._with_output(decode_result(story, end))
        return last

    def _add(self, encoded: list[dict[str, Any]]) -> list[Event]:
        events = decode_events(encoded)
        if events and events[0].type == "run_started":
            self.id = events[0].run
        self._story += (event for event in events if event.type != "text_delta")
        return events

    async def _ask(self, callback: Callback) -> object:
        assert self._on_question
        reply = await threads.call(self._on_question, decode_question(callback.params))
        return None if reply is None else encode_reply(reply)

    def _signal(self, method: str) -> None:
        if self._request:
            self._request.signal(method)
        else:
            self._signals.append(method)

    def _with_output(self, result: Result) -> Result:
        outputs = self._loader.description.outputs
        for message in reversed(result.messages if outputs else ()):
            if message.source not in outputs:
                continue
            try:
                return dataclasses.replace(result, output=outputs[message.source](json.loads(message.text)))
            except json.JSONDecodeError:
                # The turn ended in another way, such as with a handoff.
                continue
            except ValueError as error:
                # The answer fits the schema, but a pydantic model may check more than that.
                raise _failure(result, f"{message.source}'s answer is invalid: {error}") from None
        return result

    def _raise_if_failed(self) -> None:
        if self.result.stop.kind in ("error", "diverged"):
            raise _failure(self.result, self.result.stop.detail)


def _failure(result: Result, cause: str) -> RunError:
    error = RunError(f"the run {result.id} failed: {cause}")
    error.result = result
    error.run_id = result.id
    return error
