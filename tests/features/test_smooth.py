"""The `smooth` and `embedded` views, and numbers that act as codes."""

import numpy as np
import pandas as pd
import pytest

from foldwise.core import archive


def numbers(rows, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 4))).add_prefix("x")


def test_the_smooth_estimate_follows_a_slanted_wave(fit):
    train, new = numbers(1500), numbers(500, seed=1)
    fitted = fit("smooth", train, np.sin(train.x0 + train.x1))
    for estimate, rows in ((fitted.training, train), (fitted.apply(new), new)):
        assert np.corrcoef(estimate["smooth estimate of target"], np.sin(rows.x0 + rows.x1))[0, 1] > 0.97


def test_a_training_rows_estimate_never_saw_its_target(fit):
    frame, y = numbers(300), np.random.default_rng(1).normal(size=300)
    y += frame.x0.to_numpy() ** 2
    low, high = (fit("smooth", frame, np.append(own, y[1:])) for own in (-4, 4))
    held_out, seen = high.training - low.training, high.apply(frame) - low.apply(frame)
    assert abs(held_out.iloc[0, -1]) < 0.3 * seen.iloc[0, -1]


def test_the_smoother_does_not_grow_with_the_rows(fit, tmp_path):
    sizes = []
    for rows in (200, 2000):
        frame = numbers(rows)
        archive.save(fit("smooth", frame, frame.x0).recipe, tmp_path / str(rows))
        sizes.append(sum(file.stat().st_size for file in (tmp_path / str(rows)).iterdir()))
    assert sizes[1] == pytest.approx(sizes[0], rel=0.05)


def test_many_levels_are_ranked_for_the_network_and_rare_ones_pooled(fit):
    shops = [f"s{number}" for number in range(1, 25) for _ in range(number)]
    frame = numbers(len(shops)).assign(shop=shops)
    ranks = fit("embedded", frame, frame.x0).apply(frame)["rank by shop"]
    assert ranks.groupby(frame.shop).first()[["s24", "s23", "s5", "s4", "s1"]].tolist() == [1, 2, 20, 0, 0]


@pytest.mark.parametrize("seed", range(3))
def test_only_a_number_whose_exact_value_matters_is_encoded_as_a_code(fit, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: rng.integers(100, size=3000) for name in ("postcode", "age", "noise")})
    y = rng.normal(size=100)[frame.postcode] + np.sqrt(frame.age) + rng.normal(size=3000)
    encoded = [name for name in fit("plain", frame, y).training if " by " in name]
    assert encoded == ["log count by postcode", "mean target by postcode"]
