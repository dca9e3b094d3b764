from folkmoot import Choice, Selection, selector


@selector
def choose(selection: Selection) -> Choice:
    """Chooses the member whose name appears in the last message."""
    text = selection.chat.messages[-1].text
    for name in selection.candidates:
        if name in text:
            selection.explain("named in the last message")
            return name
    return None
