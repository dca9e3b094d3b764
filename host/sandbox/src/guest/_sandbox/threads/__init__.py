"""Runs threads one at a time, since WebAssembly has one stack.

A thread that is started joins a queue. Code that would wait runs the queued threads instead, each on
top of its own stack, and so cannot continue until that thread has ended. That is one of the orders in
which real threads might run. If it is an order in which a thread can never end, that raises.
"""

from . import pool, primitives


def install() -> None:
    primitives.install()
    pool.install()
