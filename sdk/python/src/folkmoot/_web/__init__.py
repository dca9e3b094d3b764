"""Lets `urllib.request`, `requests` and `httpx` work with no sockets, in a built plugin or in its tests.

Only the step that opens a connection is replaced, so each library still follows redirects and keeps
cookies itself. The code sandbox links to `tls` and the `for_` modules, and has a `connection` of its own.
"""
