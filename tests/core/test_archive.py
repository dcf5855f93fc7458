import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from foldwise.core.stored import stored


@stored("test box")
@dataclass(frozen=True)
class Box:
    content: Any


ARRAYS = arrays(st.sampled_from(["?", "u1", "i4", "u8", "f4", "f8"]), array_shapes(min_dims=0, min_side=0))
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("$")
CONTENT = st.recursive(
    SCALARS | ARRAYS | ARRAYS.map(np.transpose),
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.dictionaries(st.text() | st.integers() | st.just("$"), inner)
        | inner.map(Box)
    ),
    max_leaves=8,
)


def assert_same(found, wanted):
    assert type(found) is type(wanted)
    if isinstance(wanted, Box):
        assert_same(found.content, wanted.content)
    elif isinstance(wanted, dict):
        assert_same(list(found.items()), list(wanted.items()))
    elif isinstance(wanted, list | tuple):
        for pair in zip(found, wanted, strict=True):
            assert_same(*pair)
    elif isinstance(wanted, np.ndarray):
        np.testing.assert_array_equal(found, wanted, strict=True)
    else:
        assert found == wanted or (math.isnan(found) and math.isnan(wanted))


@pytest.fixture
def saved(tmp_path):
    archive.save(Box(np.arange(100.0)), tmp_path)
    return tmp_path


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(CONTENT)
def test_what_is_saved_comes_back(tmp_path_factory, content):
    folder = tmp_path_factory.getbasetemp() / "round trip"
    archive.save(Box(content), folder)
    loaded = archive.load(folder, Box)
    assert_same(loaded.content, content)
    assert archive.digest(loaded) == archive.saved_digest(folder)
    assert len(list(folder.iterdir())) == 2


def test_different_content_has_different_digests():
    zeros = [np.zeros(2), np.zeros((2, 1)), np.zeros(2, int), np.zeros(4, "f4")]
    contents = [1, 1.0, True, "1", [1], (1,), {1: 1}, {"1": 1}, Box(1), np.ones(2), *zeros]
    assert len(set(map(archive.digest, contents))) == len(contents)


def test_equal_arrays_are_kept_once(tmp_path):
    archive.save([np.arange(1000.0) for _ in range(10)], tmp_path)
    assert next(tmp_path.glob("*.bin")).stat().st_size == 8000


@pytest.mark.parametrize("file", ["manifest.json", "*.bin"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: b"[]",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-8] + bytes([content[-8] ^ 1]) + content[-7:],
    ],
)
def test_damage_is_refused(saved, file, damage):
    path = next(saved.glob(file))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(FoldwiseError, match="is damaged"):
        archive.load(saved, Box)


@pytest.mark.parametrize(("file", "message"), [("*.json", "has no manifest"), ("*.bin", "is damaged")])
def test_a_lost_file_is_refused(saved, file, message):
    next(saved.glob(file)).unlink()
    with pytest.raises(FoldwiseError, match=message):
        archive.load(saved, Box)


def test_a_newer_format_is_refused(saved):
    manifest = json.loads((saved / "manifest.json").read_text())
    (saved / "manifest.json").write_text(json.dumps(manifest | {"format": archive.FORMAT + 1}))
    with pytest.raises(FoldwiseError, match="saved by a newer foldwise"):
        archive.load(saved, Box)


def test_a_part_that_this_release_lacks_is_named(saved, monkeypatch):
    monkeypatch.delitem(archive.CLASSES, "test box")
    with pytest.raises(FoldwiseError, match=r"'test box'.*Upgrade foldwise"):
        archive.load(saved, Box)


def test_other_content_is_refused(saved):
    with pytest.raises(FoldwiseError, match="holds a Box, not a dict"):
        archive.load(saved, dict)


@pytest.mark.parametrize("failing_step", [0, 1])
@pytest.mark.parametrize("way", ["save", "copy"])
def test_a_swap_that_stops_halfway_leaves_the_old_content(tmp_path, monkeypatch, way, failing_step):
    old, new, steps, replace = tmp_path / "old", tmp_path / "new", [], Path.replace
    archive.save(Box(np.zeros(3)), old)
    archive.save(Box(np.ones(3)), new)
    swap = {"save": lambda: archive.save(Box(np.ones(3)), old), "copy": lambda: archive.copy(new, old)}[way]

    def failing(path, target):
        steps.append(target)
        if len(steps) == failing_step + 1:
            raise OSError("No space left on device")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(OSError, match="No space"):
        swap()
    assert archive.load(old, Box).content.tolist() == [0, 0, 0]
    swap()
    assert archive.load(old, Box).content.tolist() == [1, 1, 1]
    assert {file.name for file in old.iterdir()} == {file.name for file in new.iterdir()}


def test_a_load_that_a_swap_overtakes_gives_the_new_content(saved, monkeypatch):
    read = np.fromfile

    def overtaken(*arguments, **keywords):
        monkeypatch.undo()
        archive.save(Box(np.ones(3)), saved)
        return read(*arguments, **keywords)

    monkeypatch.setattr(np, "fromfile", overtaken)
    assert archive.load(saved, Box).content.tolist() == [1, 1, 1]
