import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from projections.search import (
    CHUNKER,
    ModelMisconfigured,
    embed_documents,
    hurried,
    load_embedder,
    load_reranker,
    model_tag,
    similar,
    text_digest,
)

FILLER = "The warehouse counts its pallets every morning and files the totals. "


@pytest.fixture(params=["default", "multilingual"])
def either(request, new_shelf):
    return new_shelf(request.param)


def run_python(code, **environment):
    result = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def dead_hub():
    """The address of a port that is ours, and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.mark.parametrize("name", ["default", "multilingual"])
def test_an_embedders_tags_are_known_without_loading_it(new_shelf, name):
    embedder = new_shelf(name).embedder
    assert (embedder.model, embedder.chunker) == (model_tag(name), CHUNKER)
    assert embedder.multilingual == (name == "multilingual")


def test_what_the_log_keeps_does_not_change():
    assert (model_tag(None), CHUNKER) == ("all-MiniLM-L6-v2/int8", "even-190-v1")
    assert text_digest("Keys", "Rotate them") == "c5cac925856fac88"
    assert text_digest("Key", "sRotate them") != text_digest("Keys", "Rotate them")


def test_a_vector_depends_neither_on_its_batch_nor_on_other_threads(either):
    records = [("", "Builds run on arm64"), ("Stock", FILLER * 3), ("", "")]
    together = embed_documents(either.embedder, records)
    with ThreadPoolExecutor(3) as pool:
        alone = pool.map(lambda record: embed_documents(either.embedder, [record])[0], records)
    assert list(alone) == together


@pytest.mark.parametrize("title", ["", "Builds run on arm64", "Builds run o…"])
def test_a_short_text_without_a_title_of_its_own_is_one_vector(either, title):
    assert len(either.blob("# Builds  run\non arm64", title)) == 4 + 384 * 2


def test_the_densest_text_allowed_has_a_bounded_blob(shelf):
    assert len(shelf.blob("!" * 38_000, "Noise")) <= 150_000


def test_the_end_of_a_long_text_is_searched(either):
    either.add(
        "long", FILLER * 30 + "Our dog is a golden retriever who loves to fetch sticks in the park. " * 5
    )
    either.add("other", "The office plants are watered on Mondays.")
    assert either.ids("which puppy breed?")[0] == "long"


def test_a_title_helps_search(either):
    either.add("a", "Ask Ines first.")
    either.add("titled", "Ask Ines first.", title="Holidays")
    assert either.ids("vacation")[0] == "titled"


@pytest.mark.parametrize("text", ["Builds run on arm64", FILLER * 20 + "Invoices go out on the first. " * 20])
def test_a_memory_is_similar_to_its_own_content_whatever_its_title(either, text):
    either.add("memory", text, title="An unrelated heading about gardening")
    either.add("passage", text, is_memory=False)
    [(found, cosine)] = similar(either.index, either.blob(text), limit=5)
    assert (found.id, cosine) == ("memory", pytest.approx(1, abs=0.002))


@pytest.mark.parametrize(("stored", "other"), [("สำรองข้อมูลก่อน", "ห้ามปล่อยวันศุกร์"), ("密钥轮换", "缓存预热")])
def test_texts_that_the_default_model_cannot_read_are_not_twins(shelf, stored, other):
    shelf.add("memory", stored)
    assert similar(shelf.index, shelf.blob(stored), limit=1)[0][1] > 0.99
    assert similar(shelf.index, shelf.blob(other), limit=1)[0][1] < 0.8


def test_importing_search_loads_no_heavy_library():
    loaded = run_python("import sys, projections.search; print(*sys.modules)").split()
    assert not {"torch", "onnxruntime", "faiss", "huggingface_hub"} & set(loaded)


def test_a_cached_model_loads_with_no_hub(shelf, dead_hub):
    code = "from projections.search import *; print(load_embedder(None, print).model)"
    assert run_python(code, HF_ENDPOINT=dead_hub) == model_tag(None) + "\n"


def test_with_no_hub_and_no_cache_the_model_is_unavailable(dead_hub, tmp_path):
    code = """if True:
        from projections.search import *
        try: load_embedder(None, print)
        except ModelUnavailable as error: print(error)
    """
    assert "HF_ENDPOINT" in run_python(code, HF_ENDPOINT=dead_hub, HF_HUB_CACHE=str(tmp_path))


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(ModelMisconfigured, match=r"no model folder .*nowhere"):
        load_embedder(str(tmp_path / "nowhere"), print)


def test_a_folder_without_a_model_is_named(tmp_path):
    pytest.importorskip("sentence_transformers", reason="needs the sentence-transformers extra")
    with pytest.raises(ModelMisconfigured, match="cannot load"):
        load_embedder(str(tmp_path), print)


@pytest.mark.parametrize("load", [load_embedder, load_reranker])
def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch, load):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ModelMisconfigured, match=r"\.\[sentence-transformers\]"):
        load("some/model", print)


def test_two_cores_give_the_very_same_vectors(shelf):
    records = [("", "Builds are slow"), ("Keys", "Rotate the signing keys every ninety days. " * 60)]
    assert embed_documents(hurried(shelf.embedder), records) == embed_documents(shelf.embedder, records)


def test_vectors_that_pytorch_made_with_the_multilingual_model_stay_valid(new_shelf):
    extra = pytest.importorskip("sentence_transformers", reason="needs the sentence-transformers extra")
    extra.SentenceTransformer(model_tag("multilingual"))  # It needs more of the model's files than we do.
    from projections.search.blobs import unpack
    from projections.search.torch_models import TorchEmbedder

    records = [("Clés", "Les clés sont renouvelées en mai"), ("", "部署前必须备份数据库"), ("", FILLER * 20)]
    embedders = new_shelf("multilingual").embedder, TorchEmbedder(model_tag("multilingual"), print)
    for ours, theirs in zip(*(embed_documents(each, records) for each in embedders), strict=True):
        cosines = (unpack(ours)[0].astype(float) * unpack(theirs)[0]).sum(axis=1)
        assert cosines.min() > 0.97  # Seven-bit weights cost up to 0.02.


def test_a_named_title_comes_first_but_not_before_a_twin(shelf):
    text = "MCP hard stop rule when gateway is down"
    shelf.add("titled", "Si le serveur ne répond pas, arrête tout.", title="MCP Hard Stop")
    shelf.add("one word", "Lunch is at noon.", title="Gateway")
    shelf.add("near", "When the gateway is down, stop and wait.")
    shelf.add("twin", f"{text}.")

    def found(**options):
        return {
            each.id: cosine
            for each, cosine in similar(shelf.index, shelf.blob(text), limit=9, text=text, **options)
        }

    assert list(found(by_title=True)) == ["twin", "titled", "near", "one word"]
    assert found(by_title=True) == pytest.approx(found(), abs=1e-4)
