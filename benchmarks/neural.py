"""KL along a corpus beside a plain PyTorch loop, and the memory that it takes."""

from importlib.util import find_spec

import seqdiv
from benchmarks.harness import SEQDIV, Row, agree, process, timed

P, Q = "openai-community/gpt2", "distilbert/distilgpt2"
LINES = 200
WIDE, LONG = 150_000, 1024


def _plain_kl(p, q, tokenizer, lines):
    """One line at a time, in single precision throughout, and without its first position."""
    import torch

    total, positions = 0.0, 0
    with torch.inference_mode():
        for line in lines:
            ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer(line)["input_ids"]]])
            log_p, log_q = (model(ids).logits[0, 1:-1].log_softmax(-1) for model in (p, q))
            total += (log_p.exp() * (log_p - log_q)).sum().item()
            positions += len(log_p)
    return total / positions


def _speed(lines):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(P)
    networks = [AutoModelForCausalLM.from_pretrained(name) for name in (P, Q)]
    models = [seqdiv.as_model((network, tokenizer)) for network in networks]
    ours, result = timed(lambda: seqdiv.kl(*models, corpus=lines, base="e"), repeat=2)
    theirs, value = timed(lambda: _plain_kl(*networks, tokenizer, lines), repeat=2)
    agree(result.value, value, 1e-4)
    return Row(
        f"`kl --corpus`, {result.positions:,} tokens in {len(lines)} lines",
        f"{ours:.1f} s",
        f"a plain loop: {theirs:.1f} s",
        f"{theirs / ours:.1f} × as fast",
    )


def _growth(lines, corpus):
    runs = []
    for times in 1, 10:
        corpus.write_text("\n".join(lines * times), "utf-8")
        runs.append(process(*SEQDIV, "kl", f"hf:{P}", f"hf:{Q}", "--corpus", corpus, repeat=1))
    ratio = runs[1].megabytes / runs[0].megabytes
    return Row(
        "Ten times that corpus", str(runs[1]), f"once: {runs[0]}", f"{ratio:.2f} × the memory"
    )


def _wide(scratch):
    """The networks are small but for their vocabulary, so nearly all that is added is logits."""
    from tests.oracles.neural import network, saved, tokenizer

    folders, corpus, runs = [scratch / "p", scratch / "q"], scratch / "long.txt", []
    for seed, folder in enumerate(folders):
        saved(network("llama", seed, WIDE, max_position_embeddings=LONG), tokenizer(), folder)
    for length in 2, LONG:  # the first token of a document is not measured
        corpus.write_text("x" * length, "utf-8")
        runs.append(process(*SEQDIV, "kl", *folders, "--corpus", corpus, repeat=1))
    return Row(
        f"{LONG:,} tokens over {WIDE:,} symbols",
        str(runs[1]),
        f"two tokens: {runs[0]}",
        f"{runs[1].megabytes - runs[0].megabytes:.0f} MB more",
    )


def along_a_corpus(places):
    if find_spec("transformers") is None:
        yield Row("Skipped, without the `neural` extra", "")
        return
    lines = (places.arpa / "kjv.test.txt").read_text("utf-8").splitlines()[:LINES]
    yield _speed(lines)
    yield _growth(lines, places.scratch / "corpus.txt")
    yield _wide(places.scratch)
