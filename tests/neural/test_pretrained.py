"""GPT-2 and its distilled copy, from the Hugging Face Hub."""

import math

import numpy as np
import pytest

import seqdiv
from tests.oracles import neural as plain

P, Q = "hf:openai-community/gpt2", "hf:distilbert/distilgpt2"


@pytest.fixture(scope="module")
def models(hub):
    return seqdiv.load(P), seqdiv.load(Q)


def test_a_text_with_a_written_end_mark(models):
    texts = ["The end <|endoftext|> is not near.", "Größe 東京"]
    p, q = models
    documents = [plain.ids_of(p.tokenizer.backend, text) for text in texts]
    assert 50256 not in documents[0]
    log_p, log_q = (
        np.concatenate([plain.predictions(m.network.module, 50256, ids) for ids in documents])
        for m in models
    )
    result = seqdiv.kl(p, q, corpus=texts, base="e")
    assert result.value == pytest.approx(plain.divergences(log_p, log_q).mean(), rel=1e-4)
    taken = log_q[np.arange(len(log_q)), np.concatenate(documents)]
    assert result.perplexity_q == pytest.approx(np.exp(-taken.mean()), rel=1e-4)
    assert p.text(p.tokens(texts[1])) == texts[1]


#: The tokens, the log-probabilities under P and Q, the KL, its median and its 99th percentile, all
#: in nats, and the share with the same top. lm-evaluation-harness agrees on Q's log-probabilities.
REFERENCES = {
    "lines": (6116, -27607.464, -30546.716, 0.423223, 0.295, 2.400, 0.552),
    "whole": (6315, -22324.398, -25662.666, 0.484102, 0.345, 2.507, 0.588),
}


@pytest.mark.parametrize("documents", REFERENCES)
def test_the_reference_values(data, models, documents):
    lines = (data / "arpa/kjv/kjv.test.txt").read_text("utf-8").splitlines()[:200]
    tokens, log_p, log_q, kl, median, high, same_top = REFERENCES[documents]
    result = seqdiv.kl(*models, corpus=lines, documents=documents, base="e")
    assert result.positions == tokens
    assert -tokens * math.log(result.perplexity_p) == pytest.approx(log_p, rel=1e-5)
    assert -tokens * math.log(result.perplexity_q) == pytest.approx(log_q, rel=1e-5)
    assert result.value == pytest.approx(kl, rel=1e-4)
    found = result.percentiles["50"], result.percentiles["99"], result.same_top
    assert found == pytest.approx((median, high, same_top), abs=1e-3)
