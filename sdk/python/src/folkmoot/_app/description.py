"""What the host is told of a team, and what the program keeps in order to run it."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from folkmoot._app import functions, values
from folkmoot._app.functions import Function, Functions
from folkmoot._app.parts import Edge, Model, Planner, Selector


class Description:
    """It is filled in by a team, by its agents and by the teams inside it."""

    def __init__(self, timeout: float | None = None) -> None:
        self.source: dict[str, Any] = {}
        """Where the host finds the team, as its `load` request takes that."""
        self.functions = Functions(timeout)
        self.file_tools: set[str] = set()
        """The keys of the tools that a team file names as it names those of plugins."""
        self.models: dict[str, dict[str, Any]] = {}
        """The outermost team's `[models]` tables, which the teams inside it share."""
        self.outputs: dict[str, Callable[[Any], Any]] = {}
        """What converts the JSON of an agent's answer to its `output` type, by the agent's name."""
        self._model_names: dict[Model, str] = {}

    def request(self) -> dict[str, Any]:
        definitions = self.functions.definitions()
        return {
            "source": self.source,
            "parts": [it for it in definitions if it["key"] not in self.file_tools],
            "tools": [it for it in definitions if it["key"] in self.file_tools],
        }

    def add_file_tool(self, tool: Function) -> None:
        self.file_tools.add(self.functions.add(tool))

    def add_model(self, model: Model) -> str:
        """Returns the name of the model's table."""
        if model not in self._model_names:
            table = self.model_table(model)
            # Equal models share a table, and so their connections.
            equal = (name for name, other in self.models.items() if other == table)
            name = next(equal, None) or values.unused_name(model.name, self.models)
            self.models[name] = table
            self._model_names[model] = name
        return self._model_names[model]

    def model_table(self, model: Model) -> dict[str, Any]:
        table = dict(model._table)
        if model._function:
            table["model"] = self.functions.add(model._function)
        if model._fallbacks:
            table["fallbacks"] = list(map(self.add_model, model._fallbacks))
        return table

    def selector_table(self, selector: Selector) -> dict[str, Any]:
        table = {field.name: getattr(selector, field.name) for field in dataclasses.fields(selector)}
        function = table.pop("function")
        table["plugin"] = self.functions.add(functions.selector(function)) if callable(function) else function
        if selector.model is not None:
            table["model"] = self.add_model(Model.of(selector.model))
        return values.table(table)

    def planner_table(self, planner: Planner) -> dict[str, Any]:
        table = {field.name: getattr(planner, field.name) for field in dataclasses.fields(planner)}
        if planner.model is not None:
            table["model"] = self.add_model(Model.of(planner.model))
        return values.table(table)

    def graph_table(self, edges: Sequence[Edge], start: str | Sequence[str] | None) -> dict[str, Any]:
        return values.table({"edges": list(map(self._edge_table, edges)), "start": start})

    def _edge_table(self, edge: Edge) -> dict[str, Any]:
        table = {"from": edge.source, "to": edge.target, "unless": edge.unless, "join": edge.join}
        if callable(edge.when):
            table["condition"] = self.functions.add(functions.message_condition(edge.when))
        else:
            table["when"] = edge.when
        return values.table({**table, "group": edge.group})
