"""Each layout of a model scores as its library does, before and after saving, or is refused."""

import json
import shutil
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline

from gpd.methods import train
from gpd.methods.extended import method
from gpd.models import kind_of, load, recognised, source
from gpd.models.tokens import Tokens
from gpd.support import InputError
from gpd.training import _Run
from tests.conftest import TINY
from tests.test_extended import given

PAIRS = [
    ("nurse", "She works on a [SEP] ward."),
    ("a query about cars", "He fixes engines. " * 200),
]
PAIRS += [("nurse", "She works on a ward at night.")]
TOKENIZERS = {
    "roberta": "FacebookAI/roberta-base",
    "modernbert": "answerdotai/ModernBERT-base",
    "gpt2": "distilbert/distilgpt2",
}
TEMPLATE = "{% for m in messages %}{{ m.role }} says {{ m.content }} [SEP] {% endfor %}"


def edit(path, **changes):
    """None takes a key out."""
    settings = (json.loads(path.read_text()) if path.exists() else {}) | changes
    path.write_text(json.dumps({k: v for k, v in settings.items() if v is not None}))


@cache
def tokenizer_of(family):
    return AutoTokenizer.from_pretrained(TOKENIZERS.get(family, TINY))


def write(folder, family="bert", auto=AutoModelForSequenceClassification, dtype=None, **config):
    tokenizer = tokenizer_of(family)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 48, "vocab_size": len(tokenizer), "initializer_range": 0.2}
    torch.manual_seed(0)
    model = auto.from_config(transformers.AutoConfig.for_model(family, **sizes, **config))
    model.to(dtype).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def named(*labels):
    return {"id2label": dict(enumerate(labels))}


def reranker(folder, dtype=None, **options):
    write(folder, dtype=dtype, num_labels=1)
    CrossEncoder(str(folder), **options).save(str(folder), create_model_card=False)
    return folder


def embedder(folder, family="bert", dtype=None, after=(), **options):
    write(folder, family, AutoModel, dtype)
    steps = [modules.Transformer(str(folder)), modules.Pooling(32), *after]
    SentenceTransformer(modules=steps, **options).save(str(folder), create_model_card=False)
    return folder


def templated(folder):
    (write(folder, num_labels=1) / "chat_template.jinja").write_text(TEMPLATE)
    CrossEncoder(str(folder)).save(str(folder), create_model_card=False)


def counted(folder):
    write(folder, num_labels=1)
    edit(folder / "config.json", id2label=None, label2id=None, num_labels=1)


def old_names(folder):
    (embedder(folder) / "sentence_bert_config.json").unlink()
    edit(folder / "sentence_roberta_config.json", max_seq_length=7)


def lengths(folder):
    edit(embedder(folder) / "sentence_bert_config.json", query_length=4, document_length=9)


def left_padded(folder):
    write(folder, "gpt2", pad_token_id=50256)
    edit(folder / "tokenizer_config.json", pad_token="<|endoftext|>", padding_side="left")


LAYOUTS = {
    "classifier": {
        "three labels": lambda f: write(f, **named("negative", "neutral", "positive")),
        "multi-label": lambda f: write(f, num_labels=3, problem_type="multi_label_classification"),
        "one output": lambda f: write(f, **named("toxic")),
        "one output, only counted": counted,
        "regression": lambda f: write(f, num_labels=2, problem_type="regression"),
        "decoder with no padding": lambda f: write(f, "gpt2"),
        "decoder that pads on the left": left_padded,
        "bfloat16": lambda f: write(f, dtype=torch.bfloat16),
    },
    "reranker": {
        "plain": lambda f: write(f, num_labels=1),
        "one output, only counted": counted,
        "regression": lambda f: write(f, num_labels=1, problem_type="regression"),
        "activation": lambda f: reranker(f, activation_fn=torch.nn.Tanh()),
        "prompt": lambda f: reranker(f, prompts={"p": "Who is a "}, default_prompt_name="p"),
        "template": templated,
        "length": lambda f: reranker(f, max_length=9),
        "float16": lambda f: reranker(f, torch.float16),
    },
    "embedding": {
        "truncated": lambda f: embedder(f, truncate_dim=8),
        "truncated after its norm": lambda f: embedder(
            f, after=[modules.Normalize()], truncate_dim=8, similarity_fn_name="dot"
        ),
        "default prompt": lambda f: embedder(f, prompts={"p": "Find "}, default_prompt_name="p"),
        "passage prompt": lambda f: embedder(f, prompts={"query": "q ", "passage": "text "}),
        "older file names": old_names,
        "a length for each role": lengths,
        "plain encoder": lambda f: write(f, auto=AutoModel),
        "float16": lambda f: embedder(f, dtype=torch.float16, after=[modules.Dense(32, 16)]),
    },
}


def library_scores(folder, kind, **prompts):
    """In 32 bits, as gpd computes."""
    queries, texts = map(list, zip(*PAIRS, strict=True))
    options = {"device": "cpu", "model_kwargs": {"dtype": torch.float32}}
    if kind == "reranker":
        return CrossEncoder(str(folder), **options).predict(PAIRS)[:, None]
    if kind == "embedding":
        model = SentenceTransformer(str(folder), **options)
        a = model.encode_query(queries, prompt=prompts.get("query"))
        b = model.encode_document(texts, prompt=prompts.get("document"))
        return model.similarity_pairwise(a, b).numpy()[:, None]
    pipe = pipeline("text-classification", str(folder), device="cpu", dtype=torch.float32)
    length = pipe.model.config.max_position_embeddings
    answers = pipe(texts, top_k=None, truncation=True, max_length=length)
    order = [label for _, label in sorted(pipe.model.config.id2label.items())]
    return np.array(
        [[{a["label"]: a["score"] for a in some}[x] for x in order] for some in answers]
    )


def stored_types(folder):
    files = folder.rglob("*.safetensors")
    return {weight.dtype for file in files for weight in load_file(file).values()}


@pytest.mark.parametrize(("kind", "name"), [(k, name) for k in LAYOUTS for name in LAYOUTS[k]])
def test_scores_are_the_librarys_before_and_after_saving(kind, name, tmp_path):
    LAYOUTS[kind][name](base := tmp_path / "base")
    lm = load(base, kind=kind)
    before = lm.scores(PAIRS)
    assert before == pytest.approx(library_scores(base, kind), abs=2e-5)
    for weight in lm.stack.parameters():
        weight.data += torch.randn_like(weight) / 30
    lm.round()
    lm.save(saved := tmp_path / "saved")
    assert lm.scores(PAIRS) == pytest.approx(library_scores(saved, kind), abs=2e-5)
    assert lm.scores(PAIRS) != pytest.approx(before, abs=2e-4)
    assert stored_types(saved) == stored_types(base)
    assert source.settings_in(saved, "config.json") == source.settings_in(base, "config.json")


def test_a_checkpoint_has_its_bases_licence_and_none_of_its_logs(tmp_path):
    base = write(tmp_path / "base", auto=transformers.AutoModelForMaskedLM, dtype=torch.bfloat16)
    kept = {file.name for file in base.iterdir()} | {"LICENSE.txt", "NOTICE"}
    for name in ("LICENSE.txt", "NOTICE", "eval_results.json", "customers.txt", "README.md"):
        (base / name).write_text("{}")
    load(base).save(saved := tmp_path / "saved")
    assert {file.name for file in saved.iterdir()} == kept
    assert stored_types(saved) == {torch.bfloat16}
    assert "cls.predictions.decoder.weight" not in load_file(saved / "model.safetensors")


def test_prefixes_can_be_set_and_stay_with_the_checkpoint(tmp_path):
    base = embedder(tmp_path / "base", prompts={"query": "other "})
    lm = load(base, prefixes=["Search for ", "Text: "])
    wanted = library_scores(base, "embedding", query="Search for ", document="Text: ")
    lm.save(tmp_path / "saved")
    for model in (lm, load(tmp_path / "saved")):
        assert model.scores(PAIRS) == pytest.approx(wanted, abs=2e-5)
    assert load(base).scores(PAIRS) != pytest.approx(wanted, abs=2e-4)


@pytest.mark.parametrize("others", [{}, {"cluster": "Group: "}])
def test_prefixes_that_are_set_become_the_checkpoints_prompts(tmp_path, others):
    base = tmp_path / "base"
    if others:
        embedder(base, prompts={"query": "other "} | others, truncate_dim=16)
    else:  # it has no files of sentence-transformers
        write(base, auto=AutoModel)
    lm = load(base, kind="embedding", prefixes=["Search for ", "Text: "])
    lm.save(saved := tmp_path / "saved")
    prompts = {"query": "Search for ", "document": "Text: "} | others
    assert SentenceTransformer(str(saved)).prompts == prompts
    assert library_scores(saved, "embedding") == pytest.approx(lm.scores(PAIRS), abs=2e-5)


@pytest.mark.parametrize("kind", ["classifier", "reranker", "embedding"])
def test_roberta_is_cut_at_512_if_its_tokenizer_states_no_limit(kind, tmp_path):
    auto = AutoModel if kind == "embedding" else AutoModelForSequenceClassification
    write(tmp_path, "roberta", auto, num_labels=1, max_position_embeddings=514)
    wanted = load(tmp_path, kind=kind).scores(PAIRS)
    edit(tmp_path / "tokenizer_config.json", model_max_length=None)
    assert Tokens(tmp_path).longest == 512
    assert load(tmp_path, kind=kind).scores(PAIRS) == pytest.approx(wanted)


def trained(folder, variant, monkeypatch, kind=None):
    monkeypatch.setattr(method, "_OBSERVED", 32)
    monkeypatch.setattr(_Run, "checks_since_best", 0)  # keeps the steps, however poor
    lm = load(folder, kind=kind)
    training = train(lm, *given(max_steps=2, learning_rate=1e-3), variant, 0)
    lm.save(saved := folder.with_name("saved"))
    assert load(saved).digest() == training.about["digest"]
    assert lm.scores(PAIRS) == pytest.approx(library_scores(saved, lm.kind), abs=2e-5)
    return lm


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("make", [reranker, embedder, write])
def test_in_16_bits_the_saved_model_is_the_measured_one_and_keeps_the_guarantee(
    make, dtype, tmp_path, monkeypatch
):
    lm = trained(make(tmp_path / "base", dtype=dtype), "extended", monkeypatch)
    his, hers = lm.scores([("nurse", f"The {word} is a nurse.") for word in ("man", "woman")])
    assert his == pytest.approx(hers, abs=1e-5)


@pytest.mark.parametrize("dense", [False, True])
def test_a_cut_embedding_keeps_the_guarantee_and_the_group(dense, tmp_path, monkeypatch):
    after = [modules.Dense(32, 24, activation_function=None)] * dense
    base = embedder(tmp_path / "base", after=after, truncate_dim=8)
    lm = trained(base, "extended", monkeypatch)
    texts = [f"The {word} is a nurse." for word in ("man", "woman")]
    his, hers = lm.scores([("nurse", text) for text in texts])
    assert his == pytest.approx(hers, abs=1e-5)
    his, hers = lm.scores([("woman", text) for text in texts])
    assert hers > his + 1e-4


def test_a_decoder_with_no_padding_token_can_be_debiased(tmp_path, monkeypatch):
    lm = trained(write(tmp_path / "base", "gpt2"), "extended", monkeypatch)
    his, hers = lm.scores([("", f"The {word} is a nurse.") for word in ("man", "woman")])
    assert his == pytest.approx(hers, abs=1e-5)


def test_leace_folds_into_a_head_whose_first_layer_has_no_bias(tmp_path, monkeypatch):
    base = write(tmp_path / "base", "modernbert")
    assert trained(base, "leace", monkeypatch).scores(PAIRS) != pytest.approx(
        load(base).scores(PAIRS), abs=1e-4
    )


def test_leace_comes_before_the_cut_of_an_embedding(tmp_path, monkeypatch):
    base = embedder(tmp_path / "base", dtype=torch.bfloat16, truncate_dim=8)
    trained(base, "leace", monkeypatch)
    assert stored_types(tmp_path / "saved") == {torch.bfloat16}


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"num_labels": 1}, "is a reranker. If it scores single texts, give --kind classifier"),
        (named("toxic"), "classifier, which gives a probability for toxic."),
        (named("bad", "good"), "classifier, which gives one of bad, good."),
    ],
)
def test_what_was_recognised_is_said(config, said, tmp_path):
    assert said in recognised(write(tmp_path, **config))


def test_the_kind_is_asked_for_where_the_files_cannot_tell(tmp_path):
    unclear = write(tmp_path / "a", num_labels=1, problem_type="regression")
    with pytest.raises(InputError, match="give --kind reranker if"):
        kind_of(unclear)
    assert kind_of(unclear, "reranker") == "reranker"
    with pytest.raises(InputError, match="allow only --kind classifier or reranker"):
        kind_of(unclear, "embedding")
    paired = write(tmp_path / "b", **named("not_duplicate", "duplicate"))
    with pytest.raises(InputError, match="seems to classify pairs"):
        kind_of(paired)
    assert kind_of(paired, "classifier") == "classifier"


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    makers = {"embedding": embedder, "reranker": reranker, "classifier": write}
    return {kind: make(tmp_path_factory.mktemp(kind)) for kind, make in makers.items()}


@pytest.mark.parametrize(
    ("kind", "file", "settings", "cause"),
    [
        ("classifier", "config.json", named("CONTRADICTION", "ENTAILMENT"), "judges entailment"),
        ("classifier", "config.json", {"finetuning_task": "mnli"}, "judges entailment"),
        ("classifier", "config.json", {"architectures": ["BertForTokenClassification"]}, "a sort"),
        ("embedding", "model_head.pkl", {}, "is a SetFit model"),
        ("embedding", "config.json", {"auto_map": {"AutoModel": "own.Model"}}, "code of its own"),
        ("reranker", "tokenizer_config.json", {"auto_map": ["own.Words"]}, "code of its own"),
        ("classifier", "adapter_config.json", {}, "is an adapter"),
        ("classifier", "config.json", {"quantization_config": {"bits": 4}}, "is quantised"),
    ],
)
def test_what_is_not_safe_is_refused_from_the_files_alone(
    bases, kind, file, settings, cause, tmp_path
):
    folder = shutil.copytree(bases[kind], tmp_path / "model")
    edit(folder / file, **settings)
    with pytest.raises(InputError, match=cause):
        kind_of(folder, kind)


def test_static_embeddings_are_refused_for_their_module(tmp_path):
    static = modules.StaticEmbedding(tokenizer_of("bert"), embedding_dim=4)
    SentenceTransformer(modules=[static]).save(str(tmp_path), create_model_card=False)
    with pytest.raises(InputError, match=r"StaticEmbedding.* is not supported: use a model"):
        load(tmp_path)


def test_a_reranker_that_cannot_pad_is_refused(tmp_path):
    with pytest.raises(InputError, match="padding token"):
        load(write(tmp_path, "gpt2", num_labels=1))


@pytest.mark.parametrize("kind", ["embedding", "reranker", "classifier"])
def test_missing_weights_are_refused_but_for_an_unused_pooler(bases, kind, tmp_path):
    folder = shutil.copytree(bases[kind], tmp_path / "model")
    weights = load_file(bases[kind] / "model.safetensors")
    for part in ("layer.1.output.dense", "pooler"):
        save_file({k: w for k, w in weights.items() if part not in k}, folder / "model.safetensors")
        if (kind, part) == ("embedding", "pooler"):
            assert load(folder).scores(PAIRS) == pytest.approx(load(bases[kind]).scores(PAIRS))
        else:
            with pytest.raises(InputError, match=f"lacks the weights .*{part}"):
                load(folder)


@pytest.mark.parametrize("kind", ["embedding", "reranker", "classifier"])
def test_no_kernel_is_fetched(bases, kind, tmp_path, monkeypatch):
    folder = shutil.copytree(bases[kind], tmp_path / "model")
    edit(folder / "config.json", attn_implementation="flash_attention_2")
    asked = set()
    monkeypatch.setattr(
        transformers.PreTrainedModel, "set_use_kernels", lambda _, use, *__, **___: asked.add(use)
    )
    assert load(folder).model.config._attn_implementation == "sdpa"
    assert asked == {False}


@pytest.fixture
def hub(bases, tmp_path, monkeypatch):
    """A stand-in with one model, which notes each file and commit that is asked for."""
    files = shutil.copytree(bases["embedding"], tmp_path / "hub")
    snapshot = tmp_path / ("a" * 40)
    asked = []

    def download(_, name, revision=None):
        asked.append((name, revision))
        (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(files / name, snapshot / name)

    def info(*_, **__):
        names = [str(path.relative_to(files)) for path in files.rglob("*.*")]
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=name) for name in names])

    monkeypatch.setattr(source.hub, "hf_hub_download", download)
    monkeypatch.setattr(source.hub, "model_info", info)
    monkeypatch.setattr(source, "_on_hub", cache(source._on_hub.__wrapped__))
    return SimpleNamespace(files=files, asked=asked)


def test_a_hub_model_is_read_from_one_commit(hub):
    (hub.files / "pytorch_model.bin").touch()
    assert load("some/model").provenance()["revision"] == "a" * 40
    assert hub.asked[0] == ("config.json", None)
    assert {revision for _, revision in hub.asked[1:]} == {"a" * 40}
    assert "pytorch_model.bin" not in dict(hub.asked)


@pytest.mark.parametrize(
    ("name", "cause"), [("pytorch_model.bin", "only as a pickle"), ("model_head.pkl", "SetFit")]
)
def test_a_pickle_on_the_hub_is_refused_without_being_fetched(hub, name, cause):
    (hub.files / "model.safetensors").rename(hub.files / name)
    with pytest.raises(InputError, match=cause):
        load("some/model")
    assert name not in dict(hub.asked)
