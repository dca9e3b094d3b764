"""AutoGen's HttpTool: a tool whose arguments go into one HTTP request."""

import importlib
import re
from typing import Any
from urllib.parse import quote

from folkmoot import ToolError

from . import functions


class HttpTool(functions.Tool):
    def __init__(
        self,
        *,
        name: str,
        description: str,
        parameters: dict[str, Any],
        method: str,
        return_type: str,
        timeout: float,
    ) -> None:
        super().__init__(self.call, name=name, description=description)
        self._parameters = parameters
        self._method = method
        self._return_type = return_type
        self._timeout = timeout

    def describe(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "parameters": self._parameters}

    def call(self, arguments: dict[str, Any], call: functions.CallInfo) -> str:
        if "url" not in call.settings:
            raise ToolError("The plugin's settings have no `url`.")
        # As in AutoGen, every parameter is sent, with its default or else null.
        properties = self._parameters.get("properties", {})
        values = {name: arguments.get(name, _default(schema)) for name, schema in properties.items()}
        template = call.settings["url"]
        url = _PLACEHOLDER.sub(lambda found: _path_segment(found[1], values), template)
        for name in _PLACEHOLDER.findall(template):
            values.pop(name, None)

        httpx = importlib.import_module("httpx")
        place = "params" if self._method in ("GET", "DELETE") else "json"
        headers = call.settings.get("headers")
        try:
            response = httpx.request(
                self._method, url, headers=headers, timeout=self._timeout, **{place: values}
            )
            return str(response.json()) if self._return_type == "json" else str(response.text)
        except (httpx.HTTPError, OSError, ValueError) as error:
            raise ToolError(str(error) or type(error).__name__) from None


_PLACEHOLDER = re.compile(r"\{([^}]*)\}")


def _default(schema: object) -> object:
    return schema.get("default") if isinstance(schema, dict) else None


def _path_segment(name: str, values: dict[str, Any]) -> str:
    """A value stays one segment, so that a model cannot lead the request to another path."""
    if values.get(name) in (None, "", ".", ".."):
        raise ToolError(f"`{name}` goes into the path, so it cannot be missing, empty or only dots.")
    return quote(str(values[name]), safe="")
