"""The sandbox as an AutoGen `CodeExecutor`."""

import asyncio
from typing import Any

from autogen_core import CancellationToken, Component
from autogen_core.code_executor import CodeBlock, CodeExecutor, CodeResult
from pydantic import BaseModel

from folkmoot._app import threads, values
from folkmoot._app.errors import UsageError
from folkmoot._app.sandbox import Language, Sandbox

_LANGUAGES: dict[str, Language] = {
    "python": "python",
    "python3": "python",
    "py": "python",
    "js": "js",
    "javascript": "js",
    "sh": "sh",
    "bash": "sh",
    "shell": "sh",
    "zsh": "sh",
}


class SandboxExecutorConfig(BaseModel):
    settings: dict[str, Any] = {}


class SandboxExecutor(CodeExecutor, Component[SandboxExecutorConfig]):
    """Runs the Python, JavaScript and shell blocks of a `CodeExecutorAgent` or a `PythonCodeExecutionTool`.

    Args:
        settings: The keyword arguments of `folkmoot.Sandbox`.
    """

    component_config_schema = SandboxExecutorConfig
    component_provider_override = "folkmoot.autogen.SandboxExecutor"

    def __init__(self, **settings: Any) -> None:
        self._settings = settings
        self._running: set[asyncio.Task[CodeResult]] = set()
        self.sandbox = Sandbox(**settings)
        """Where the blocks run. `stop` replaces it."""

    async def execute_code_blocks(
        self, code_blocks: list[CodeBlock], cancellation_token: CancellationToken
    ) -> CodeResult:
        """Runs the blocks in order, up to the first that fails. Cancellation raises `CancelledError`."""
        if cancellation_token.is_cancelled():
            raise asyncio.CancelledError
        loop = asyncio.get_running_loop()
        task = loop.create_task(self._run(code_blocks))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        # A token may be cancelled from any thread, which `link_future` does not allow for.
        cancellation_token.add_callback(lambda: threads.call_soon(loop, task.cancel))
        return await task

    async def start(self) -> None:
        """Prepares the sandbox, and raises if a setting is invalid. Otherwise the first block does that."""
        await self.sandbox.run("true", language="sh")

    async def stop(self) -> None:
        """Cancels running blocks, and deletes the variables, and the workspace unless you named it."""
        await self._cancel_running()
        self.sandbox.close()
        self.sandbox = Sandbox(**self._settings)

    async def restart(self) -> None:
        """Cancels running blocks, and forgets the variables. Files stay."""
        await self._cancel_running()
        self.sandbox.reset()

    async def _run(self, blocks: list[CodeBlock]) -> CodeResult:
        output = ""
        for block in blocks:
            language = _LANGUAGES.get(block.language.lower())
            if not language:
                return CodeResult(1, f"{output}Cannot run `{block.language}`. Use python, js or sh.\n")
            execution = await self.sandbox.run(block.code, language=language)
            output += execution.output
            if execution.exit_code != 0:
                return CodeResult(execution.exit_code, output)
        return CodeResult(0, output)

    async def _cancel_running(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)

    def _to_config(self) -> SandboxExecutorConfig:
        if self._settings.get("tools") or self._settings.get("host"):
            raise UsageError("an executor with `tools` or `host` cannot be dumped, since they are not data")
        return SandboxExecutorConfig(settings=values.table(self._settings))

    @classmethod
    def _from_config(cls, config: SandboxExecutorConfig) -> "SandboxExecutor":
        return cls(**config.settings)
