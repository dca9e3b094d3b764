"""The sandbox as a code executor of Google's Agent Development Kit."""

import base64
import hashlib
import mimetypes
import os
import threading
import uuid
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from google.adk.agents.invocation_context import InvocationContext
from google.adk.code_executors.base_code_executor import BaseCodeExecutor
from google.adk.code_executors.code_execution_utils import CodeExecutionInput, CodeExecutionResult, File
from pydantic import Field, PrivateAttr

from folkmoot._app import workspace
from folkmoot._app.sandbox import Execution, Sandbox

__all__ = ["SandboxExecutor"]

_MAX_ARTIFACT_BYTES = 64 * 2**20
"""For all the files of one script, which ADK holds in memory."""


class SandboxExecutor(BaseCodeExecutor):
    """Runs an agent's Python. With `stateful`, each session has a sandbox. Without, each script has one.

    Args:
        settings: `max_sessions`, the fields of `BaseCodeExecutor`, and the keyword arguments of
            `folkmoot.Sandbox`. If you name a `workspace`, each sandbox gets its own folder in it.
    """

    max_sessions: int = Field(default=32, ge=1)
    """How many sessions keep their sandbox. The one that has been idle longest loses it."""

    _settings: dict[str, Any] = PrivateAttr()
    _sessions: OrderedDict[str, "_Session"] = PrivateAttr(default_factory=OrderedDict)
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    def __init__(self, **settings: Any) -> None:
        super().__init__(**{name: settings.pop(name) for name in type(self).model_fields if name in settings})
        self._settings = {"timeout": self.timeout_seconds, **settings}

    def execute_code(
        self, invocation_context: InvocationContext, code_execution_input: CodeExecutionInput
    ) -> CodeExecutionResult:
        if self.stateful and code_execution_input.execution_id:
            session = self._session(code_execution_input.execution_id)
            return session.execute(invocation_context, code_execution_input)
        with self._new_sandbox(uuid.uuid4().hex, keep_variables=False) as sandbox:
            return _Session(sandbox).execute(invocation_context, code_execution_input)

    def close(self) -> None:
        """Deletes every session's variables, and its files unless you named a workspace."""
        with self._lock:
            while self._sessions:
                self._sessions.popitem()[1].sandbox.close()

    def _session(self, execution_id: str) -> "_Session":
        with self._lock:
            if execution_id not in self._sessions:
                folder = hashlib.sha256(execution_id.encode()).hexdigest()[:32]
                self._sessions[execution_id] = _Session(self._new_sandbox(folder))
            self._sessions.move_to_end(execution_id)
            if len(self._sessions) > self.max_sessions:
                # A script may be running in it, so it is left to close with its last reference.
                self._sessions.popitem(last=False)
            return self._sessions[execution_id]

    def _new_sandbox(self, folder: str, **overrides: Any) -> Sandbox:
        if parent := self._settings.get("workspace"):
            overrides["workspace"] = os.path.join(parent, folder)
        return Sandbox(**self._settings | overrides)


@dataclass
class _Session:
    sandbox: Sandbox
    input_digests: dict[str, bytes] = field(default_factory=dict)

    def execute(self, context: InvocationContext, script: CodeExecutionInput) -> CodeExecutionResult:
        for file in script.input_files:
            try:
                self._write_input(file)
            except (OSError, ValueError) as error:
                return CodeExecutionResult(stderr=f"Cannot write the input file `{file.name}`: {error}")
        execution = self.sandbox.run_sync(script.code)
        result = CodeExecutionResult(stdout=execution.stdout, exit_code=execution.exit_code)
        # ADK takes any stderr for a failure, and its absence for success.
        if execution.exit_code == 0:
            result.stdout = execution.output
        else:
            result.stderr = execution.stderr or f"The script exited with code {execution.exit_code}."
        # ADK raises if it gets files and has nowhere to save them.
        if context.artifact_service is not None:
            self._add_output_files(execution, result)
        return result

    def _write_input(self, file: File) -> None:
        content = base64.b64decode(file.content) if isinstance(file.content, str) else file.content
        digest = hashlib.sha256(content).digest()
        # ADK sends every file with every script, which must not undo the changes of an earlier one.
        if self.input_digests.get(file.name) != digest:
            workspace.write(self.sandbox.workspace, file.name, content)
            self.input_digests[file.name] = digest

    def _add_output_files(self, execution: Execution, result: CodeExecutionResult) -> None:
        remaining = _MAX_ARTIFACT_BYTES
        for name in execution.files:
            try:
                # ADK would share such an artifact among all of the user's sessions.
                if name.lstrip().startswith("user:"):
                    raise OSError("its name starts with `user:`")
                content = workspace.read(self.sandbox.workspace, name, remaining)
            except OSError as error:
                result.stdout += f"\n`{name}` was not saved as an artifact: {error}\n"
                continue
            remaining -= len(content)
            mime_type, encoding = mimetypes.guess_type(f"./{name}")
            if encoding or not mime_type:
                mime_type = "application/octet-stream"
            result.output_files.append(File(name, content, mime_type))
