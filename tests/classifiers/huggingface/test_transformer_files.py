import json
import sys
from types import ModuleType

import numpy as np
import pytest

import kerasplaus
from kerasplaus import KerasplausError
from kerasplaus.classifiers.huggingface.transformer_files import import_transformers

torch = pytest.importorskip("torch", reason="needs the transformers extra")
transformers = pytest.importorskip("transformers", reason="needs the transformers extra")

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "cold", "soup"]
SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}


def save_bert(folder, kind=transformers.BertForSequenceClassification):
    torch.manual_seed(0)
    kind(transformers.BertConfig(vocab_size=len(PIECES), initializer_range=0.4, **SIZES)).save_pretrained(folder)
    tokenizer = transformers.BertTokenizer(vocab={piece: number for number, piece in enumerate(PIECES)})
    tokenizer.save_pretrained(folder)
    return tokenizer


def save_lora(base, folder, tokenizer, labels):
    """As peft's manual makes one. Gives its probabilities for "cold soup"."""
    peft = pytest.importorskip("peft")
    network = transformers.AutoModelForSequenceClassification.from_pretrained(str(base), num_labels=labels)
    tuned = peft.get_peft_model(network, peft.LoraConfig(task_type="SEQ_CLS", r=2, init_lora_weights=False)).eval()
    torch.nn.init.normal_(tuned.classifier.modules_to_save["default"].weight)
    tuned.save_pretrained(folder)
    return tuned(**tokenizer("cold soup", return_tensors="pt")).logits.softmax(-1).detach().numpy()


def test_an_adapter_beside_its_base_weights_is_applied(tmp_path):
    expected = save_lora(tmp_path, tmp_path, save_bert(tmp_path), labels=2)
    np.testing.assert_allclose(kerasplaus.load(f"hf:{tmp_path}").predict(["cold soup"]), expected, atol=1e-5)


def test_an_adapter_alone_brings_its_own_head_and_gets_every_map(tmp_path):
    tokenizer = save_bert(tmp_path / "base", transformers.BertModel)
    expected = save_lora(tmp_path / "base", tmp_path / "lora", tokenizer, labels=3)
    model = kerasplaus.load(f"hf:{tmp_path}/lora")
    [found] = model.explain(["cold soup"], method="attention_gradient")
    np.testing.assert_allclose([found.probabilities], expected, atol=1e-5)
    assert found.text_weights.all()


def test_an_adapter_is_refused_if_neither_it_nor_its_base_has_a_layer(tmp_path):
    tokenizer = save_bert(tmp_path / "base", transformers.BertForMaskedLM)
    save_lora(tmp_path / "base", tmp_path / "lora", tokenizer, labels=2)
    with pytest.raises(KerasplausError, match=r"no trained .*pooler"):
        kerasplaus.load(f"hf:{tmp_path}/lora")


def test_without_peft_an_adapter_is_not_passed_over(tmp_path, monkeypatch):
    save_bert(tmp_path)
    (tmp_path / "adapter_config.json").write_text(json.dumps({"peft_type": "LORA"}))
    monkeypatch.setattr("transformers.utils.is_peft_available", lambda: False)
    with pytest.raises(KerasplausError, match="pip install peft"):
        kerasplaus.load(f"hf:{tmp_path}")


def test_a_sentencepiece_model_is_enough_of_a_tokeniser(tmp_path):
    sentencepiece = pytest.importorskip("sentencepiece")
    with open(tmp_path / "spiece.model", "wb") as file:
        sentences = iter(["the soup was cold", "the bread was good"])
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=sentences,
            model_writer=file,
            vocab_size=28,
            control_symbols="[CLS],[SEP],[MASK],<pad>",
            hard_vocab_limit=False,
            minloglevel=2,
        )
    config = transformers.AlbertConfig(vocab_size=32, embedding_size=4, **SIZES)
    transformers.AlbertForSequenceClassification(config).save_pretrained(tmp_path)
    assert kerasplaus.load(f"hf:{tmp_path}").explain(["cold soup"])[0].text_weights.all()


@pytest.mark.parametrize("damage", ["config.json", "model.safetensors", "tokenizer.json"])
@pytest.mark.parametrize("is_gone", [True, False])
def test_a_fault_in_a_folder_is_not_laid_on_the_network(tmp_path, damage, is_gone):
    save_bert(tmp_path)
    (tmp_path / damage).write_text("{")
    if is_gone:
        (tmp_path / damage).unlink()
    with pytest.raises(KerasplausError, match=r"cannot load it|it has no") as caught:
        kerasplaus.load(f"hf:{tmp_path}")
    assert "network" not in str(caught.value).replace(str(tmp_path), "")


def test_triton_is_kept_out_after_a_tensorflow_that_it_would_crash(monkeypatch):
    flags = "tensorflow.python.pywrap_dlopen_global_flags"
    monkeypatch.setitem(sys.modules, flags, ModuleType(flags))
    monkeypatch.setitem(sys.modules, "triton", None)  # so that the test's end restores it
    del sys.modules["triton"]
    import_transformers("This test")
    with pytest.raises(ImportError, match="halted"):
        import triton  # noqa: F401
