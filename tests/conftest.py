import gc
import json
import os
from functools import partial
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parents[1]

# Kernels run with bounds checks here, so they need a cache of their own.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".numba_cache")
# Each core has a process of tests, which the spinning threads of BLAS and PyTorch would slow.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Keeps the collector off the imported libraries, whose millions of objects make it slow."""
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture(scope="session")
def data():
    """The folder of real models and names, which is not part of the project."""
    folder = Path(os.environ.get("SEQDIV_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no folder of reference data; set SEQDIV_DATA")
    return folder


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def hub():
    """Skips unless the neural extra is installed and the pretrained models can be had."""
    pytest.importorskip("torch"), pytest.importorskip("transformers")
    from huggingface_hub import hf_hub_download

    for name in "openai-community/gpt2", "distilbert/distilgpt2":
        try:
            hf_hub_download(name, "model.safetensors")
        except OSError:
            pytest.skip("the Hugging Face Hub is out of reach")


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


class Outcome:
    def __init__(self, status, out, err):
        self.status, self.out, self.err = status, out, err

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def command(capsys):
    """Run the command in this process."""
    from seqdiv.cli.main import run

    def command(*arguments):
        capsys.readouterr()
        return Outcome(run(list(map(str, arguments))), *capsys.readouterr())

    return command


@pytest.fixture
def rough_loss(monkeypatch):
    """Spares `fit` the seconds of a precise loss, in a test that looks only at its model."""
    from seqdiv.api import building

    monkeypatch.setattr(building, "kl", partial(building.kl, precision=0.5))
