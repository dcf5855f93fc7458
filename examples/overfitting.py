"""Cross-validated error against capacity, on a noisy sine wave whose best possible RMSE is 0.5."""

import numpy as np
import pandas as pd
from pipeline import leaderboard

CURVES = {
    "tree": ("max_depth", [1, 2, 3, 4, 6, 9, 14], {"min_samples_leaf": 1, "ccp_alpha": 0.0}),
    "forest": ("n_estimators", [1, 4, 16, 64, 256], {"max_features": 1.0, "random_state": 0}),
    "booster": ("rounds", [4, 32, 256, 2048], {"early_stopping": False, "learning_rate": 0.1}),
}


def curves() -> dict[str, pd.Series]:
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-3, 3, (600, 3)), columns=["x", "noise_1", "noise_2"])
    frame["y"] = np.sin(2 * frame["x"]) + rng.normal(scale=0.5, size=len(frame))
    families = {name: {"space": fixed | {axis: values}} for name, (axis, values, fixed) in CURVES.items()}
    trials = leaderboard(frame, families)
    return {
        name: trials[trials["family"] == name].astype({axis: int}).set_index(axis)["rmse"].sort_index()
        for name, (axis, _, _) in CURVES.items()
    }


if __name__ == "__main__":
    for name, curve in curves().items():
        print(f"{name}: RMSE by {curve.round(3).to_string()}\n")
