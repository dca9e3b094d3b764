from folkmoot import Choice, Selection, selector


@selector
def choose(selection: Selection) -> Choice:
    """Whoever the last message names speaks next."""
    text = selection.chat.messages[-1].text
    for name in selection.candidates:
        if name in text:
            selection.explain("named in the last message")
            return name
    return None
