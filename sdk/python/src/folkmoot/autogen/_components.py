"""The JSON in which AutoGen exports a component. The host translates that, as it does a `.json` file."""

from typing import Any, TypeAlias

Component: TypeAlias = dict[str, Any]


class Unsupported(Exception):
    """A component has no counterpart, so whatever holds it must run as the object that it is."""


def component(kind: str, /, **config: object) -> Component:
    return {"provider": kind, "config": config}


def part(key: str, /, **config: object) -> Component:
    """Stands for the program's function with this key. `host/autogen/src/part.rs` reads it."""
    return component("folkmoot.Part", part=key, **config)


def stock_class(instance: object) -> str | None:
    """Returns the name of an object's class, if that is AutoGen's own and so has no code of the user's."""
    kind = type(instance)
    is_autogens = kind.__module__.partition(".")[0] in ("autogen_agentchat", "autogen_core", "autogen_ext")
    has_replaced_method = any(callable(getattr(kind, name, None)) for name in vars(instance))
    return kind.__name__ if is_autogens and not has_replaced_method else None
