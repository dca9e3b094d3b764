"""AutoGen's termination conditions: as stop conditions where there is one, and otherwise as a function."""

import itertools
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

from autogen_agentchat.base import TerminationCondition

from folkmoot import Chat
from folkmoot._app import TeamError
from folkmoot.autogen._callbacks import LoopLock
from folkmoot.autogen._components import Component, Unsupported, component, stock_class
from folkmoot.autogen._messages import Messages

_NEED_EVENTS = {"TokenUsageTermination", "FunctionCallTermination"}
"""These cannot be checked by a function, which sees only messages."""
_NATIVE = _NEED_EVENTS | {
    "HandoffTermination",
    "MaxMessageTermination",
    "SourceMatchTermination",
    "TextMessageTermination",
    "TimeoutTermination",
}


def split(condition: TerminationCondition | None) -> tuple[Component | None, list[TerminationCondition]]:
    """Returns the part of a condition that is native, and the conditions that must be called."""
    native = []
    called = []
    for each in _operands(condition, "OrTerminationCondition") if condition else ():
        try:
            native.append(_native(each))
        except Unsupported:
            if needy := _NEED_EVENTS & {stock_class(leaf) for leaf in _leaves(each)}:
                raise TeamError(
                    f"{min(map(str, needy))} cannot be joined by `&` to a condition of your own"
                ) from None
            called.append(each)
    return component("OrTerminationCondition", conditions=native) if native else None, called


def _native(condition: Any) -> Component:
    kind = stock_class(condition)
    if kind in ("OrTerminationCondition", "AndTerminationCondition"):
        return component(kind, conditions=list(map(_native, condition._conditions)))
    if kind == "TextMentionTermination":
        sources = condition._sources
        return component(kind, text=condition._termination_text, sources=sources and list(sources))
    if kind in _NATIVE:
        return component(kind, **condition.dump_component().config)
    raise Unsupported


def _operands(condition: Any, *kinds: str) -> Iterator[TerminationCondition]:
    if stock_class(condition) in kinds:
        for each in condition._conditions:
            yield from _operands(each, *kinds)
    else:
        yield condition


def _leaves(condition: TerminationCondition) -> Iterator[TerminationCondition]:
    return _operands(condition, "OrTerminationCondition", "AndTerminationCondition")


class ConditionFunction:
    """Gives conditions each turn's messages. They keep a state, and many runs may use them."""

    def __init__(self, conditions: Sequence[TerminationCondition], messages: Messages) -> None:
        self._conditions = conditions
        self._messages = messages
        self._lock = LoopLock()
        self._last_check: str | None = None

    async def termination_condition(self, chat: Chat) -> bool:
        async with self._lock():
            start = chat.get_state("seen", 0)
            tasks = [index for index in range(start, len(chat.messages)) if chat.messages[index].turn == 0]
            if tasks or chat.get_state("last_check") != self._last_check:
                await self._reset(keeping_signals=True)
                start = _task_index(chat)
            self._last_check = uuid.uuid4().hex
            chat.set_state("last_check", self._last_check)
            chat.set_state("seen", len(chat.messages))

            # As in AutoGen, they get the task, and then each turn's messages.
            for _, turn in itertools.groupby(chat.messages[start:], lambda message: message.turn):
                new = list(map(self._messages.to_autogen, turn))
                for condition in self._conditions:
                    if await condition(new):
                        await self._reset(keeping_signals=False)
                        return True
            return False

    async def _reset(self, *, keeping_signals: bool) -> None:
        """A signal is the `set()` of an `ExternalTermination`, which may come before the first check."""
        for condition in self._conditions:
            if not (keeping_signals and stock_class(condition) == "ExternalTermination"):
                await condition.reset()


def _task_index(chat: Chat) -> int:
    """Returns the index of the latest task. A session has one for each of its runs."""
    indexes = reversed(range(len(chat.messages)))
    return next((index for index in indexes if chat.messages[index].turn == 0), 0)
