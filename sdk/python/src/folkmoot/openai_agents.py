"""The sandbox as the executor of a `ShellTool` of the OpenAI Agents SDK."""

from typing import Any

from agents import ShellCallOutcome, ShellCommandOutput, ShellCommandRequest, ShellResult

from folkmoot._app.sandbox import Sandbox

__all__ = ["SandboxExecutor"]


class SandboxExecutor:
    """Runs the commands of a `ShellTool(executor=...)`. They share files, but not a shell.

    Args:
        settings: The keyword arguments of `folkmoot.Sandbox`. The model's `timeout_ms` can shorten
            `timeout`, but not extend it.
    """

    def __init__(self, **settings: Any) -> None:
        self.sandbox = Sandbox(**settings)
        """Where the commands run."""

    async def __call__(self, request: ShellCommandRequest) -> ShellResult:
        """Runs the commands in order, up to the first that times out."""
        action = request.data.action
        timeout = action.timeout_ms / 1000 if action.timeout_ms else None
        outputs = []
        for command in action.commands:
            execution = await self.sandbox.run(command, language="sh", timeout=timeout)
            if execution.limit == "time":
                outcome = ShellCallOutcome("timeout")
            else:
                outcome = ShellCallOutcome("exit", execution.exit_code)
            outputs.append(ShellCommandOutput(execution.stdout, execution.stderr, outcome, command))
            if outcome.type == "timeout":
                break
        # The SDK cuts the output to this length.
        return ShellResult(outputs, max_output_length=action.max_output_length)

    def close(self) -> None:
        """Deletes the workspace, unless you named it. This also happens at exit."""
        self.sandbox.close()
