from folkmoot import ToolError, tool


@tool
def shout(text: str, times: int = 1) -> str:
    """Says it loudly.

    Args:
        text: What to say.
        times: How many times.
    """
    if not text:
        raise ToolError("There is nothing to say.")
    return text.upper() * times
