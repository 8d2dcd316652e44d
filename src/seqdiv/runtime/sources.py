"""A fingerprint of all the source that can end up in a module's compiled code.

A kernel has the helpers that it calls, and the constants that it reads, compiled into it. Each is
defined in the kernel's own module or reaches it through a chain of imports, so the fingerprint
covers the module and whatever it imports from its package, directly or not.

Every command pays for this as it starts. Imports are therefore found with regular expressions,
which is many times faster than parsing. A match that is no import can only add a file.
"""

import hashlib
import re
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_STARTED = time.time()

#: Blocks whose imports bind no global name.
_SKIPPED = re.compile(r"\n(?:def|class|if TYPE_CHECKING)\b.*(?:\n+[ \t)].*)*")
_FROM_IMPORT = re.compile(r"\n[ \t]*from (\.*)([\w.]*) import (\((?:#.*|[^)])*|.*)")
_IMPORT = re.compile(r"\n[ \t]*import (.*)")
_NAME = re.compile(r"[\w.]+")


def fingerprint(file: Path, package: str) -> str | None:
    """A hash of the module in `file`, which lies in the dotted `package`, and of its imports.

    It is None if the files may not hold the code that is running: one of them cannot be read, or
    has been edited since this process started, and so perhaps after it was imported.
    """
    try:
        files, digest = _closure(file, file.parents[package.count(".")])
        if any(_STARTED < path.stat().st_mtime <= time.time() for path in files):
            return None
    except OSError:
        return None
    return digest


@cache
def _closure(file: Path, root: Path) -> tuple[set[Path], str]:
    """The files that `file` depends on in the package at `root`, and a hash of them all."""
    found, pending, digests = {file}, [file], []
    while pending:
        digest, imported = _read(pending.pop(), root)
        digests.append(digest)
        pending += imported - found
        found |= imported
    return found, hashlib.sha256(b"".join(sorted(digests))).hexdigest()


@cache
def _read(file: Path, root: Path) -> tuple[bytes, set[Path]]:
    """A hash of one file with its place in the package, and the files that it imports."""
    text = file.read_text("utf-8", errors="surrogateescape")
    place = file.parts[len(root.parts) - 1 :]
    imported = set()
    for name in _imported_names(text, package=place[:-1]):
        if name[:1] == (root.name,) and (path := _file_of(name, root)):
            imported.add(path)
    return hashlib.sha256(repr(place).encode() + file.read_bytes()).digest(), imported


def _imported_names(text: str, package: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """The full names, split at their dots, of all that may be a module which `text` imports."""
    text = _SKIPPED.sub("", "\n" + text)
    for dots, source, names in _FROM_IMPORT.findall(text):
        module = package[: len(package) + 1 - len(dots)] if dots else ()
        if source:
            module += tuple(source.split("."))
        yield module
        for name in _NAME.findall(names):
            yield (*module, name)
    for names in _IMPORT.findall(text):
        for name in _NAME.findall(names):
            parts = tuple(name.split("."))
            for length in range(1, len(parts) + 1):  # `import a.b` also gives access to `a`
                yield parts[:length]


@cache
def _file_of(name: tuple[str, ...], root: Path) -> Path | None:
    if not _is_folder(name[:-1], root):  # as for most names, which are those of functions
        return None
    stem = root.parent.joinpath(*name)
    for path in stem / "__init__.py", stem.with_name(f"{stem.name}.py"):
        if path.is_file():
            return path
    return None


@cache
def _is_folder(name: tuple[str, ...], root: Path) -> bool:
    return root.parent.joinpath(*name).is_dir()
