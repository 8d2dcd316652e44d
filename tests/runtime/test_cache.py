"""Compiled code on disk, seen from new processes that run a tiny package."""

import logging
import os
import subprocess
import sys

import pytest

import seqdiv

FILES = {
    "__init__.py": "",
    "constants.py": "FACTOR = 2\n",
    "helpers.py": """
from seqdiv.runtime.jit import inlined
from tiny.constants import FACTOR

@inlined
def scaled(x):
    return FACTOR * x
""",
    "kernels.py": """
from seqdiv.runtime.jit import kernel
from tiny.helpers import scaled

@kernel
def answer(x):
    return scaled(x) + 1
""",
}
SCRIPT = """
import logging, os
logging.basicConfig(level=logging.INFO)
{before}
from tiny.kernels import answer
print(answer(10), sum(answer.stats.cache_hits.values()), flush=True)
os._exit(0)
"""
COMPILED, LOADED = 0, 1


class Package:
    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        (folder / "tiny").mkdir()
        for name, text in FILES.items():
            self.write(name, text)

    def write(self, name, text):
        (self.folder / "tiny" / name).write_text(text)

    def run(self, before="", **environment):
        """The kernel's answer, and whether it was COMPILED or LOADED."""
        result = subprocess.run(
            [sys.executable, "-B", "-c", SCRIPT.format(before=before)],
            cwd=self.folder,
            env=os.environ | {"NUMBA_CACHE_DIR": str(self.cache)} | environment,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
        self.notices = result.stderr
        return tuple(map(int, result.stdout.split()))


@pytest.fixture
def tiny(tmp_path):
    return Package(tmp_path)


def test_an_edit_to_what_a_kernel_imports_compiles_it_again(tiny):
    assert tiny.run() == (21, COMPILED)
    assert "compiling" in tiny.notices
    (tiny.folder / "tiny/cli").mkdir()
    tiny.write("cli/unrelated.py", "FACTOR = 5\n")
    assert (tiny.run(), tiny.notices) == ((21, LOADED), "")
    tiny.write("constants.py", "FACTOR = 3\n")
    assert tiny.run() == (31, COMPILED)
    tiny.write("helpers.py", FILES["helpers.py"].replace("*", "+"))
    assert tiny.run() == (14, COMPILED)


def test_a_process_that_holds_an_old_helper_keeps_nothing_under_the_new_one(tiny):
    edit = (
        "import pathlib, tiny.helpers; pathlib.Path('tiny/constants.py').write_text('FACTOR = 3')"
    )
    assert tiny.run(before=edit) == (21, COMPILED)
    assert tiny.run() == (31, COMPILED)


def test_a_reloaded_kernel_gets_its_edited_helper(tiny):
    tiny.run()
    reload = """
import importlib, pathlib, tiny.kernels
pathlib.Path("tiny/constants.py").write_text("FACTOR = 3")
for module in tiny.constants, tiny.helpers, tiny.kernels:
    importlib.reload(module)
"""
    assert tiny.run(before=reload) == (31, COMPILED)


def test_damaged_files_are_compiled_again_and_replaced(tiny):
    tiny.run()
    for suffix, share_kept in ("nbi", 0), ("nbi", 0.5), ("nbc", 0), ("nbc", 0.5):
        for path in tiny.cache.rglob(f"*.{suffix}"):
            os.truncate(path, int(share_kept * path.stat().st_size))
        assert tiny.run() == (21, COMPILED)
        assert "cannot" not in tiny.notices
    assert tiny.run() == (21, LOADED)


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_full_disk_leaves_no_index_without_its_code(tiny):
    room_for_an_index = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))"
    assert tiny.run(before=room_for_an_index) == (21, COMPILED)
    assert "cannot keep compiled code" in tiny.notices
    assert list(tiny.cache.rglob("*.nb*")) == []


@pytest.mark.skipif(sys.platform == "win32", reason="moves the user's cache folder")
def test_no_folder_can_be_made(tiny):
    tiny.cache.touch()
    tiny.write("__pycache__", "")
    assert tiny.run(HOME=str(tiny.cache), XDG_CACHE_HOME=str(tiny.cache)) == (21, COMPILED)
    assert "no writable folder" in tiny.notices


def test_the_quick_way_to_load_may_go(tiny):
    rename = """
from numba.core.caching import Cache
load = Cache._load_overload
del Cache._load_overload
Cache.load_overload = lambda self, *arguments: load(self, *arguments)
"""
    assert tiny.run(before=rename) == (21, COMPILED)
    assert tiny.run(before=rename) == (21, LOADED)


def test_a_cache_that_is_not_as_expected_is_left_alone_and_still_sees_edits(tiny):
    hide = """
from numba.core.dispatcher import Dispatcher
from numba.core.caching import Cache
import types
Cache.cache_path = property(lambda self: self.renamed)
Dispatcher.stats = property(lambda self: types.SimpleNamespace(cache_hits=self._cache_hits))
"""
    assert tiny.run(before=hide) == (21, COMPILED)
    assert (tiny.run(before=hide), tiny.notices) == ((21, LOADED), "")
    tiny.write("constants.py", "FACTOR = 3\n")
    assert tiny.run(before=hide) == (31, COMPILED)


def test_compile_runs_its_jobs_without_their_notices(command, caplog):
    with caplog.at_level(logging.INFO, "seqdiv"):
        outcome = command("compile")
        assert (outcome.status, outcome.out, caplog.messages) == (0, "", [])
        seqdiv.pair.match("auto", ["Anna"], ["Анна"])
    assert any(message.startswith("auto: ") for message in caplog.messages)
