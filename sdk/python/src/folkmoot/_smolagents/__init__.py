"""The parts of `folkmoot.smolagents` that run inside the sandbox."""
