"""The command `pip`. The host does the installing, and decides what may be installed."""

import argparse
import importlib.metadata
import importlib.util
import re
import sys
from collections.abc import Iterable

import tomllib
from packaging.requirements import InvalidRequirement, Requirement

from .. import host_channel, packages

_SCRIPT_METADATA = re.compile(r"^# /// script[ \t\r]*\n((?:#.*\n)*?)# ///[ \t\r]*$", re.MULTILINE)
# These change how pip works or talks, and not what a script can import afterwards.
_IGNORED_FLAGS = """
    -q --quiet -U --upgrade -v --verbose --user --system --no-cache-dir --force-reinstall
    --break-system-packages --disable-pip-version-check --no-warn-script-location --no-input
"""
_INSTALLERS = ("pip", "setuptools", "wheel")


def main(arguments: list[str]) -> None:
    match arguments:
        case ["install", *rest]:
            _install_command(rest)
        case ["list", *_]:
            print(*(f"{name} {version}" for name, version in _versions().items()), sep="\n")
        case ["freeze", *_]:
            print(*(f"{name}=={version}" for name, version in _versions().items()), sep="\n")
        case ["show", *names]:
            _show(names)
        case ["-V" | "--version"]:
            print("pip (Folkmoot's own)")
        case _:
            sys.exit("pip: only install, list, freeze and show work here")


def install_declared(source: str) -> None:
    """Installs the packages that a script declares as in PEP 723. Exits if it cannot."""
    if block := _SCRIPT_METADATA.search(source):
        metadata = tomllib.loads(re.sub(r"(?m)^#", "", block[1]))
        _install(metadata.get("dependencies", []), is_quiet=True)


def _install_command(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("pip install", allow_abbrev=False)
    parser.add_argument("packages", nargs="*")
    parser.add_argument("-r", "--requirement", action="append", default=[])
    # The host's own index is always used.
    parser.add_argument("-i", "--index-url", "--trusted-host", "--progress-bar")
    for flag in _IGNORED_FLAGS.split():
        parser.add_argument(flag, action="count")
    options = parser.parse_intermixed_args(arguments)
    wanted = list(options.packages)
    for path in options.requirement:
        try:
            with open(path, encoding="utf-8-sig") as file:
                wanted += filter(None, (line.partition("#")[0].strip() for line in file))
        except OSError as error:
            sys.exit(f"pip: cannot read {path}: {error.strerror}")
    _install(wanted, is_quiet=bool(options.q or options.quiet))


def _install(wanted: Iterable[str], *, is_quiet: bool) -> None:
    missing = []
    for text in wanted:
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            sys.exit(f"pip: {text} is not a package's name and versions. Paths and URLs cannot be installed")
        if not _is_satisfied(requirement):
            missing.append(text)
        elif not is_quiet:
            print("Requirement already satisfied:", text)
    if not missing:
        return
    reply, _ = host_channel.call("install", requirements=missing)
    if "error" in reply:
        sys.exit(f"pip: {reply['error']}")
    packages.add_folders([reply["folder"]])
    for warning in reply["warnings"]:
        print("WARNING:", warning, file=sys.stderr)
    if not is_quiet:
        print("Successfully installed", *map("-".join, reply["versions"].items()))


def _is_satisfied(requirement: Requirement, extra: str = "") -> bool:
    if requirement.name in _INSTALLERS:
        return True
    if requirement.marker and not requirement.marker.evaluate({"extra": extra}):
        return True
    try:
        distribution = importlib.metadata.distribution(requirement.name)
    except importlib.metadata.PackageNotFoundError:
        # Models often name a module, such as `sklearn` or `sqlite3`, in place of its package.
        spec = requirement.name.isidentifier() and importlib.util.find_spec(requirement.name)
        return bool(spec and not requirement.specifier and not str(spec.origin).startswith(("/work", "None")))
    if not requirement.specifier.contains(distribution.version, prereleases=True):
        return False
    optional = [Requirement(text) for text in distribution.requires or [] if "extra" in text]
    return all(_is_satisfied(needed, name) for name in requirement.extras for needed in optional)


def _versions() -> dict[str, str]:
    """A version that comes earlier on the path hides the others."""
    found = reversed(list(importlib.metadata.distributions()))
    return dict(sorted({package.name.lower(): package.version for package in found}.items()))


def _show(names: list[str]) -> None:
    for name in names:
        try:
            print(f"Name: {name}\nVersion: {importlib.metadata.version(name)}")
        except importlib.metadata.PackageNotFoundError:
            sys.exit(f"WARNING: Package(s) not found: {name}")
