"""Where the bytes of an output go: a file is replaced whole, and a stream is added to."""

import errno
import os
import re
import secrets
import shutil
import stat
import sys
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from seqdiv.errors import SeqdivError
from seqdiv.io.source import PathLike

#: Temporary files and folders that are being written; an interrupted command removes them.
unfinished: set[Path] = set()

#: The remedy for each way in which writing to an open file fails.
WRITE_REMEDIES = {
    errno.ENOSPC: "free some space, or write it elsewhere",
    errno.EDQUOT: "free some space, or write it elsewhere",
    errno.EFBIG: "raise the limit on a file's size, or write it elsewhere",
    errno.EBADF: "it is closed, so redirect it to a file",
}

_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d+)")
_MOST_LINKS = 40
_NEW_FILE_MODE = 0o666


def explain_write_error(error: OSError, name: str) -> SeqdivError:
    """Return our error, with its remedy, for the system's failure to write the file `name`."""
    remedy = WRITE_REMEDIES.get(error.errno or 0, "check the path")
    return SeqdivError(f"cannot write it ({error.strerror or error})", remedy, file=name)


@contextmanager
def report_write_errors(path: PathLike) -> Iterator[None]:
    """Turn a failure to write into our error. A reader that has gone away is no failure of ours."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        name = os.fspath(path)
        raise explain_write_error(error, "standard output" if name == "-" else name) from None


@contextmanager
def make_scratch_folder() -> Iterator[Path]:
    """Yield a private folder for working files, which is deleted afterwards."""
    with report_scratch_errors():
        temporary = TemporaryDirectory(prefix="seqdiv-", ignore_cleanup_errors=True)
    with temporary as name:
        unfinished.add(folder := Path(name))
        try:
            yield folder
        finally:
            unfinished.discard(folder)


@contextmanager
def report_scratch_errors(*wrappers: type[Exception]) -> Iterator[None]:
    """Report a failure of working files, which need not be on the output's disk.

    `wrappers` are a library's errors that hold the system's as their first argument.
    """
    try:
        yield
    except Exception as error:
        if not isinstance(error, (OSError, *wrappers)):
            raise
        cause = error if isinstance(error, OSError) else error.args[0]
        # The frames may hold a half-written archive, which complains if it outlives its buffer.
        traceback.clear_frames(cause.__traceback__)
        raise SeqdivError(
            f"cannot write temporary files ({cause.strerror})",
            "make room for them, or name another folder in TMPDIR",
        ) from None


def is_stream(path: PathLike) -> bool:
    """Tell whether a path is "-", a descriptor such as /dev/stdout, a pipe or a device."""
    if os.fspath(path) == "-":
        return True
    with report_write_errors(path):
        return _find_descriptor(path) is not None or (
            Path(path).exists() and not Path(path).is_file()
        )


def check_is_file_name(path: PathLike) -> None:
    """Refuse a path such as out/, which pathlib would turn into the name of a file."""
    name = os.fspath(path)
    if os.path.split(name)[1] in ("", os.curdir, os.pardir):
        raise SeqdivError(
            "this can name only a folder", "end it with the name of a file", file=name
        )


@contextmanager
def open_replacement(path: PathLike) -> Iterator[IO[bytes]]:
    """Yield a file whose content becomes that of `path` if all goes well, or else the stream."""
    check_is_file_name(path)
    with (
        report_write_errors(path),
        _open_stream(path) if is_stream(path) else _open_atomically(path) as file,
    ):
        yield file


def _find_descriptor(path: PathLike) -> re.Match[str] | None:
    """Return the match of the open descriptor, such as /dev/fd/1, that a path leads to, if any.

    Links are followed one by one, since resolving the path would go past the descriptor to its
    file.
    """
    link = Path(path)
    for _ in range(_MOST_LINKS):
        link = Path(os.path.realpath(link.parent), link.name)
        if found := _DESCRIPTOR.fullmatch(os.fspath(link)):
            return found
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


def _open_stream(path: PathLike) -> AbstractContextManager[IO[bytes]]:
    """Open a descriptor, a pipe or a device so that writing adds to it."""
    found = _find_descriptor(path)
    if found is None or found["process"] not in (None, str(os.getpid())):
        return Path(path).open("ab")
    for standard in sys.stdout, sys.stderr:
        if standard is not None and not standard.closed:
            standard.flush()
    # Opening the path again would give it a position of its own, which later writes overwrite.
    return open(int(found["number"]), "wb", closefd=False)


@contextmanager
def _open_atomically(path: PathLike) -> Iterator[IO[bytes]]:
    """Yield a temporary file beside `path`, and move it there once it is written."""
    final = Path(os.path.realpath(path))  # so that a link stays a link
    try:
        old = final.stat()
    except FileNotFoundError:
        old = None
    mode = _NEW_FILE_MODE if old is None else old.st_mode & stat.S_IRWXU
    temporary = final.with_name(f".seqdiv-{secrets.token_hex(8)}")
    unfinished.add(temporary)
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        if old is not None:
            _keep_permissions(final, old, temporary)
        temporary.replace(final)
    finally:
        unfinished.discard(temporary)
        with suppress(OSError):
            temporary.unlink()


def _keep_permissions(final: Path, old: os.stat_result, temporary: Path) -> None:
    """Give the new file the old one's owner, group, mode and access list, as far as we may."""
    if hasattr(os, "chown"):
        for owner, group in (-1, old.st_gid), (old.st_uid, -1):
            with suppress(OSError):
                os.chown(temporary, owner, group)
    with suppress(OSError):  # some file systems have no permissions
        if temporary.stat().st_gid == old.st_gid:
            shutil.copystat(final, temporary)
            os.utime(temporary)
        else:  # what the old group was allowed is not for another group
            temporary.chmod(stat.S_IMODE(old.st_mode) & ~stat.S_IRWXG)
