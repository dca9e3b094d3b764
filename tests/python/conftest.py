"""These tests use the installed wheel, or else the command that FOLKMOOT_BINARY names."""

import os

import pytest
from support import ScriptedServer


@pytest.fixture(scope="session", autouse=True)
def store(tmp_path_factory):
    """Keeps the tests' runs out of the user's store."""
    path = tmp_path_factory.mktemp("store") / "runs.db"
    os.environ["FOLKMOOT_STORE"] = str(path)
    return path


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def provider():
    server = ScriptedServer()
    yield server
    server.shutdown()
    server.server_close()
