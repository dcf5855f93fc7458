import socket

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

import foldwise
from foldwise.inference import embeddings
from foldwise.inference.documents import letter_grams_of

MINILM = "Xenova/all-MiniLM-L6-v2"  # the ONNX export of sentence-transformers/all-MiniLM-L6-v2
LINE = {"families": {"linear": {"trials": 1}}, "split": {"group": "none"}, "verbose": False}


def test_letter_grams_are_scikit_learns():
    analyse = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4)).build_analyzer()
    for text in ("Senior Nurse II", "Старший врач", "a  b"):
        assert letter_grams_of(text) == set(analyse(text))


def test_the_score_of_words_is_a_ridge_on_tf_idf(fit):
    rng = np.random.default_rng(0)
    notes = [
        " ".join(rng.choice(["good", "bad", "fine", "slow"], 2, p=[0.4, 0.3, 0.2, 0.1])) for _ in range(900)
    ]
    y = np.array([note.count("good") - note.count("slow") for note in notes]) + rng.normal(size=900)
    fitted = fit("plain", pd.DataFrame({"note": notes}), y)
    texts = TfidfVectorizer(ngram_range=(1, 2), binary=True).fit_transform(notes).toarray()
    expected = Ridge(1.2**2, fit_intercept=False).fit(texts, fitted.rows.signals[0]).predict(texts)
    found = fitted.apply(pd.DataFrame({"note": notes}))["target by the words of note"]
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize("stems", [("engineer", "nurse", "driver"), ("инженер", "медсестра", "водитель")])
def test_misspelt_labels_are_understood(stems):
    rng = np.random.default_rng(0)
    kind, letters = rng.integers(3, size=900), sorted(set("".join(stems)))
    titles = [stems[at] + "".join(rng.choice(letters, 2)) for at in kind]
    frame = pd.DataFrame({"title": titles, "y": 10.0 * kind + rng.normal(size=900)})
    assert foldwise.fit(frame, "y", **LINE).metrics["test"]["r2"] > 0.95
    assert (
        foldwise.fit(frame, "y", features={"categorical": {"encoding": "target"}}, **LINE).metrics["test"][
            "r2"
        ]
        < 0.7
    )


def test_nothing_is_downloaded_unless_an_encoder_is_set(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", None)
    frame = pd.DataFrame(
        {"note": [f"this is note number {n} of many" for n in range(60)], "y": np.arange(60) % 2}
    )
    assert not any(item.sentence_encoder for item in foldwise.fit(frame, "y", **LINE).model.encoder.inputs)


@pytest.fixture(scope="module")
def minilm():
    try:
        return embeddings.SentenceEncoder.named(MINILM)
    except foldwise.FoldwiseError as error:
        pytest.skip(f"The encoder cannot be fetched: {error}")


def test_an_encoder_knows_words_that_training_lacked(minilm, tmp_path):
    animals, tools = (
        ["dog", "cat", "horse", "cow", "sheep", "goat", "pig", "fox"],
        ["hammer", "saw", "drill", "wrench", "axe", "chisel"],
    )
    frames = ["yesterday I saw a {} outside", "we have a {} at home", "she bought a new {} today"]
    rows = [(frame.format(word), word in animals) for word in animals + tools for frame in frames]
    frame, text = pd.DataFrame(rows, columns=["note", "y"]), {"text": {"encoder": MINILM}}
    foldwise.fit(frame, "y", features=text, **LINE | {"split": {"test_size": 0, "group": "none"}}).save(
        tmp_path
    )
    new = pd.DataFrame(
        {"note": [frames[1].format(w) for w in ("rabbit", "donkey", "screwdriver", "soldering iron")]}
    )
    chances = foldwise.load(tmp_path).predict_proba(new)[:, 1]
    assert chances[:2].min() > chances[2:].max()


def test_embeddings_are_kept_by_content(minilm, tmp_path, monkeypatch):
    monkeypatch.setenv(embeddings.CACHE_VARIABLE, str(tmp_path / "kept.db"))
    first = minilm.embed(["a short text", "", "a much longer text than the other"]).vectors
    monkeypatch.setattr(embeddings, "_embed", lambda *_: pytest.fail("embedded again"))
    np.testing.assert_array_equal(
        minilm.embed(["a much longer text than the other", ""]).vectors, first[[2, 1]]
    )
    assert not first[1].any() and b"short" not in (tmp_path / "kept.db").read_bytes()


def test_a_folder_without_an_encoder_is_refused(tmp_path):
    with pytest.raises(foldwise.FoldwiseError, match=r"features\.text\.encoder.*onnx/model\.onnx"):
        embeddings.SentenceEncoder.named(str(tmp_path))
