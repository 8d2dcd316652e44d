"""Each way to give a neural model, and what is said of it."""

import subprocess
import sys

import numpy as np
import pytest

import seqdiv
from tests.oracles import neural as plain
from tests.oracles.neural import BEGIN, network, tokenizer, torch

TEXTS = ["the cat sat", "an other thing"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return plain.saved(network("llama", 0), tokenizer(), tmp_path_factory.mktemp("llama"))


def test_a_folder_is_the_model_that_was_saved(folder, command):
    pair = network("llama", 0), tokenizer()
    assert seqdiv.kl(pair, folder, corpus=TEXTS).value < 1e-10
    assert isinstance(seqdiv.load(folder), seqdiv.NeuralModel)
    facts = command("info", folder, "--dtype", "float64", "--device", "cpu", "--json").json
    assert (facts["architecture"], facts["symbols"], facts["context"]) == ("llama", 265, 64)
    assert (facts["start_token"], facts["dtype"], facts["device"]) == (BEGIN, "float64", "cpu")
    assert facts["parameters"] == sum(weights.numel() for weights in pair[0].parameters())


def test_the_reports_state_the_conventions(folder, command, write):
    corpus = write("c.txt", "\n".join(TEXTS))
    options = "--corpus", corpus, "--window", 8, "--stride", 2
    for models in ["score", folder], ["kl", folder, folder], ["kl", folder, folder, folder]:
        report = command(*models, *options).out
        assert f"float32 on cpu, from {BEGIN}" in report
        assert "windows of 8 tokens, with a stride of 2" in report
    found = command("kl", folder, folder, *options, "--json").json
    assert (found["measure"], found["per"], found["same_top"]) == ("corpus-kl", "symbol", 1)
    assert found["conventions"]["stride"] == 2


def test_samples_are_written_one_a_line_or_as_json(folder, command, tmp_path):
    model = seqdiv.load(folder)
    texts = [model.text(tokens) for tokens in seqdiv.sample(model, 20, length=30)]
    assert any("\n" in text for text in texts)
    assert command("sample", folder, "-n", 20, "--length", 30).out.count("\n") == 20
    path = tmp_path / "s.jsonl"
    assert command("sample", folder, "-n", 20, "--length", 30, "-o", path).status == 0
    assert seqdiv.score(model, path).bytes == len("".join(texts).encode())


def write_gguf(module, path, kind):
    """As llama.cpp lays a Llama out. Returns the weights that the file holds, by their names."""
    gguf = pytest.importorskip("gguf")
    config, held = module.config, {}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_rope_dimension_count(config.head_dim)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_vocab_size(config.vocab_size)
    tokens = tokenizer().convert_ids_to_tokens(range(config.vocab_size))
    writer.add_tokenizer_model("gpt2"), writer.add_token_list(tokens)
    writer.add_token_types([1] * (len(tokens) - 2) + [3, 3])
    writer.add_token_merges([" ".join(merge) for merge in plain.MERGES])
    writer.add_bos_token_id(len(tokens) - 2), writer.add_eos_token_id(len(tokens) - 1)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, tensor in module.state_dict().items():
        its_kind = gguf.GGMLQuantizationType[kind if tensor.dim() > 1 else "F32"]
        blocks = gguf.quantize(tensor.numpy(), its_kind)
        held[name] = torch.tensor(gguf.dequantize(blocks, its_kind))
        if "q_proj" in name or "k_proj" in name:  # the two halves of each head are interleaved
            halves = blocks.reshape(-1, 2, config.head_dim // 2, blocks.shape[1])
            blocks = halves.swapaxes(1, 2).reshape(blocks.shape)
        writer.add_tensor(names.get_name(name, (".weight",)), blocks, raw_dtype=its_kind)
    writer.write_header_to_file(), writer.write_kv_data_to_file(), writer.write_tensors_to_file()
    writer.close()
    return held


def test_a_gguf_file_has_its_quantised_weights(tmp_path, capsys):
    def original():
        return network("llama", 0, hidden_size=32)

    losses = []
    for kind in "F32", "Q8_0", "Q4_0":
        restored, path = original(), tmp_path / f"{kind}.gguf"
        restored.load_state_dict(write_gguf(original(), path, kind))
        result = seqdiv.kl((original(), tokenizer()), path, corpus=TEXTS)
        expected = seqdiv.kl((original(), tokenizer()), (restored, tokenizer()), corpus=TEXTS)
        assert result.value == pytest.approx(expected.value, rel=1e-3, abs=1e-9)
        assert "the arithmetic is PyTorch's, not llama.cpp's" in str(result)
        losses.append(result.value)
    assert (np.diff(losses) > 1e-5).all()
    assert capsys.readouterr().err == ""


def test_nothing_else_imports_pytorch(examples):
    program = (
        "import sys, seqdiv, seqdiv.cli.main; seqdiv.NeuralModel; "
        "seqdiv.kl(*sys.argv[1:3], corpus=sys.argv[3]); seqdiv.score(sys.argv[1], sys.argv[3]); "
        "sys.exit('torch' in sys.modules or 'transformers' in sys.modules)"
    )
    files = (examples / name for name in ("target.pcfg", "learned.pcfg", "visits.txt"))
    assert subprocess.run([sys.executable, "-c", program, *files], check=False).returncode == 0
