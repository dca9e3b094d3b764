"""Brings the interpreter to the state that the host saves, and that every script starts from."""

import gc
import importlib
import io
import os
import site
import sys

from . import (
    c_types,
    default_integer,
    event_loop,
    fonts,
    formats,
    main_module,
    notebook,
    packages,
    positions,
    processes,
    strftime,
    threads,
    unsupported,
    web,
)

# Imports are most of a short script's time.
PRELOADED = """
    base64 collections csv dataclasses datetime decimal fractions functools glob hashlib itertools
    json math pathlib pickle pprint random re shutil sqlite3 statistics string tempfile textwrap
    typing uuid xml.etree.ElementTree zipfile zoneinfo
    numpy numpy.random pandas pandas.plotting._matplotlib matplotlib.pyplot lxml.etree
    aiohttp anyio._backends._asyncio httpcore httpcore._backends.anyio httpx requests
    pydantic.functional_serializers pydantic.functional_validators pydantic.networks
    _sandbox.script
"""


def prepare() -> None:
    packages.install()
    default_integer.install()
    positions.install()
    c_types.install()
    strftime.install()
    unsupported.install()
    processes.install()
    threads.install()
    event_loop.install()
    notebook.install()
    web.install()
    for module in PRELOADED.split():
        importlib.import_module(module)
    site.setquit()
    fonts.install()
    formats.install()
    main_module.install()
    _fill_chart_caches()
    _fill_web_caches()

    # The first entry is this package's folder, which exists only while the image is made.
    sys.path_importer_cache.pop(sys.path.pop(0), None)
    # A package that the user asks for takes priority over the added one of the same name.
    sys.path.insert(-1, "/packages")
    sys.dont_write_bytecode = True
    os.environ.clear()
    os.environ["HOME"] = "/tmp"
    os.chdir("/work")
    gc.collect()
    # A collection would otherwise touch, and so copy, every page of the image.
    gc.freeze()


def _fill_chart_caches() -> None:
    """Runs a typical analysis once, so that the image has the lazy imports and caches that it needs."""
    import matplotlib.font_manager
    import matplotlib.pyplot as plt
    import matplotlib.text
    import pandas as pd

    totals = pd.read_csv(io.StringIO("a,b\nx,1.5\ny,2\n")).groupby("a").b.sum()
    str(totals.describe())
    str(totals.to_frame())
    totals.plot.bar(title="a")
    plt.pie(totals)
    plt.savefig(io.BytesIO(), format="png")
    plt.close("all")
    # An open font holds a file descriptor, which no later instance would have.
    matplotlib.font_manager._get_font.cache_clear()


def _fill_web_caches() -> None:
    """Does the same for the HTTP libraries and pydantic, without sending anything."""
    import httpx
    import pydantic
    import requests

    httpx.Client().build_request("GET", "https://example.com")
    requests.Session().prepare_request(requests.Request("GET", "https://example.com"))

    class Item(pydantic.BaseModel):
        names: list[str] | None = pydantic.Field(None, description="")

    Item.model_validate_json("{}").model_dump_json()
    pydantic.TypeAdapter(Item).json_schema()
