from folkmoot import Block, Moment, Verdict, hook


@hook("before_tool")
def guard(moment: Moment) -> Verdict:
    """Blocks any tool call whose arguments would drop a table."""
    if "DROP TABLE" in moment.texts[0].upper():
        return Block("no table may be dropped")
    return None
