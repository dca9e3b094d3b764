"""These tests use the installed wheel, or else the command that FOLKMOOT_BINARY names."""

import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def store(tmp_path_factory):
    """Keeps the runs of the default host, and of every program that a test starts, out of the user's store."""
    path = tmp_path_factory.mktemp("store") / "runs.db"
    os.environ["FOLKMOOT_STORE"] = str(path)
    return path


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
