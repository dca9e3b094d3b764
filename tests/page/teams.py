"""The parts of team files and scripts that several tests use."""

import json

ASSISTANT = "pattern = 'sequence'\nagents = [{ name = 'Ann' }]"
PAIR = "pattern = 'sequence'\nagents = [{ name = 'Ann' }, { name = 'Bob' }]"
CODER = "pattern = 'sequence'\nagents = [{ name = 'Ann', tools = ['run_code'] }]"
CAUTIOUS = "pattern = 'sequence'\nagents = [{ name = 'Ann', tools = ['set_state'], approve = ['set_state'] }]"


def says(agent: str, text: str) -> str:
    return f"{{ agent = {json.dumps(agent)}, text = {json.dumps(text)} }},"


def runs(agent: str, code: str) -> str:
    call = f"{{ name = 'run_code', arguments = {{ code = {json.dumps(code)} }} }}"
    return f"{{ agent = {json.dumps(agent)}, calls = [{call}] }},"


def sets(*keys: str) -> str:
    """Ann sets these keys in one reply, and then reports."""
    calls = ", ".join(f"{{ name = 'set_state', arguments = {{ key = '{key}', value = 1 }} }}" for key in keys)
    return f"{{ agent = 'Ann', calls = [{calls}] }}," + says("Ann", "That is settled.")


def draws(width: int, height: int) -> str:
    return f"from PIL import Image\nImage.new('RGB', ({width}, {height}), 'teal').save('chart.png')"
