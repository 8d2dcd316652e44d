"""On a GPU, the figures are those of the CPU."""

import pytest

import seqdiv
from tests.oracles.neural import ARCHITECTURES, network, saved, tokenizer, torch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
TEXTS = ["the cat sat in the rain", "a", "an other, thinner thing " * 6]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize(
    ("dtype", "share"), [("float32", 1e-4), ("bfloat16", 0.1), ("float16", 0.1)]
)
def test_cuda_agrees(tmp_path, architecture, dtype, share):
    folders = [saved(network(architecture, k), tokenizer(), tmp_path / str(k)) for k in range(2)]
    p, q = (seqdiv.load(folder, device="cuda", dtype=dtype) for folder in folders)
    assert seqdiv.info(p)["device"] == "cuda:0"
    expected = seqdiv.kl(*folders, corpus=TEXTS).value
    for pair in (p, q), (folders[0], q), (p, folders[1]):
        assert seqdiv.kl(*pair, corpus=TEXTS).value == pytest.approx(expected, rel=share)
    ours, theirs = seqdiv.score([p, folders[0]], TEXTS).models
    assert ours.per_byte == pytest.approx(theirs.per_byte, rel=share)
    for measure in seqdiv.kl, seqdiv.js:
        ours, theirs = (measure(*pair, length=4) for pair in ((p, q), folders))
        assert abs(ours.value - theirs.value) <= ours.error + theirs.error


def test_a_full_gpu_gets_one_line():
    def allocate(layer, given):
        if given[0].shape[1] > 8:
            torch.empty(1 << 42, dtype=torch.uint8, device="cuda")

    module = network("llama", 0).cuda()
    module.get_input_embeddings().register_forward_pre_hook(allocate)
    with pytest.raises(seqdiv.SeqdivError, match="out of memory; give"):
        seqdiv.score((module, tokenizer()), TEXTS)
