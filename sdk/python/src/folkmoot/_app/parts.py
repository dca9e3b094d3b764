"""The models, selectors, planners and edges of a team that is built in code."""

import datetime
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

from folkmoot._app import functions, values
from folkmoot._app.functions import Function
from folkmoot._app.models import ModelFunction
from folkmoot._app.results import ChatMessage
from folkmoot._roles import Choice, Selection

SelectorFunction: TypeAlias = Callable[[Selection], Choice | Awaitable[Choice]]
EdgeFunction: TypeAlias = Callable[[ChatMessage], bool | Awaitable[bool]]


class Model:
    """A model: one of a provider's, or a function of your own.

    Args:
        model: `"provider/name"`, such as `"openai/gpt-6-luna"`, or `"scripted/PATH"` for a file of
            scripted replies. Or a function that takes a `ModelRequest`.
        base_url: The default is the provider's variable, such as `OPENAI_BASE_URL`, or its own server.
        api_key: The default is the provider's variable, unless you give a `base_url`.
        timeout: How many seconds one attempt may take.
        fallbacks: The models to ask, in order, if this one cannot answer.
        settings: The other keys of a team file's `[models]` table, such as `reasoning_effort` or `price`.
    """

    def __init__(
        self,
        model: str | ModelFunction,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        temperature: float | None = None,
        max_output_tokens: int | None = None,
        timeout: float | datetime.timedelta | None = None,
        fallbacks: Sequence["ModelLike"] = (),
        **settings: Any,
    ) -> None:
        self._function: Function | None = None
        self._fallbacks = [Model.of(fallback) for fallback in fallbacks]
        known = {
            "base_url": base_url,
            "api_key": api_key,
            "temperature": temperature,
            "max_output_tokens": max_output_tokens,
            "timeout": timeout,
        }
        self._table = values.table({**known, **settings})
        if callable(model):
            self.name = f"program/{functions.name_of(model)}"
            seconds = timeout.total_seconds() if isinstance(timeout, datetime.timedelta) else timeout
            self._function = functions.model(model, self.name, seconds)
            self._table["provider"] = "program"
        elif isinstance(model, str) and "/" in model:
            self.name = model
            provider, _, name = model.partition("/")
            self._table |= {"provider": provider, "script" if provider == "scripted" else "model": name}
        else:
            shown = repr(model) if isinstance(model, str) else f"a {type(model).__name__}"
            raise TypeError(
                f'a model is "provider/name", such as "openai/gpt-6-luna", or a function, not {shown}'
            )

    @staticmethod
    def of(model: "ModelLike") -> "Model":
        """Returns a `Model` as it is, and makes one of a name or a function."""
        return model if isinstance(model, Model) else Model(model)

    def __repr__(self) -> str:
        return f"Model({self.name!r})"


ModelLike: TypeAlias = Model | str | ModelFunction


@dataclass(frozen=True)
class Selector:
    """Chooses who speaks next. With no settings, the team's model does."""

    function: SelectorFunction | str | None = None
    """Your own function, or a plugin's name. It is asked first."""
    _: KW_ONLY
    model: ModelLike | None = None
    """The model that chooses if the function does not, and that the function may ask."""
    prompt: str | None = None
    """The model's prompt, with `{roles}`, `{participants}` and `{history}`."""
    context: Mapping[str, Any] | None = None
    """How much of the chat the model sees, such as `{"last": 10}`."""
    max_attempts: int | None = None
    random: bool | None = None
    seed: int | None = None
    human: bool | None = None
    """Whether a person chooses."""
    transitions: Mapping[str, Sequence[str]] | None = None
    """Who may follow whom."""
    allow_repeat: bool | None = None
    """Whether the last speaker may speak again at once. By default it may not."""


@dataclass(frozen=True, kw_only=True)
class Planner:
    """The lead of a team, who plans its work and gives out the steps."""

    name: str | None = None
    """The name under which the lead speaks. The default is `Lead`."""
    model: ModelLike | None = None
    """The default is the team's."""
    instructions: str | None = None
    """What is added to the lead's built-in system prompt."""
    approve: bool | None = None
    """Whether a person must approve each plan."""
    max_steps: int | None = None
    """After this many steps, the lead answers with what it has."""
    max_stalls: int | None = None
    """The count of stalls at which the lead plans again."""
    max_attempts: int | None = None
    """How often the model is asked for a usable review before the run fails."""
    answer_prompt: str | None = None
    """The prompt that asks the lead for the answer."""


@dataclass(frozen=True)
class Edge:
    """Leads from each of some agents to each of some others, in a graph."""

    source: str | Sequence[str]
    target: str | Sequence[str]
    _: KW_ONLY
    when: str | EdgeFunction | None = None
    """The edge is followed only if the message contains this text, or this function of it is true."""
    unless: str | None = None
    """The edge is followed only if the message lacks this text."""
    join: Literal["all", "any"] | None = None
    """How many edges of its group must be followed before the target speaks."""
    group: str | None = None
