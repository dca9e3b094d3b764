"""The Python code that runs inside the sandbox, before and around a script."""
