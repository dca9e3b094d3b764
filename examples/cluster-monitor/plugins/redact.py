"""A hook that redacts email addresses, and any `words` in its settings."""

import re

from folkmoot import Moment, Rewrite, hook, settings

EMAIL = r"[\w.%+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}"


@hook("before_model", "after_model", "after_tool")
def redact(moment: Moment) -> Rewrite:
    words = [re.escape(word) for word in settings().get("words", []) if word]
    private = "|".join([EMAIL, *words])
    # The first branch skips JSON's escapes, so the `n` of a `\n` is not taken as part of an address.
    pattern = re.compile(rf'\\[nrt"\\]|({private})', re.IGNORECASE | re.ASCII)
    return Rewrite(
        [pattern.sub(lambda found: "[redacted]" if found[1] else found[0], text) for text in moment.texts]
    )
