"""No line separates XOR or a ring, but one does among the polynomial terms of degree 2."""

import numpy as np
import pandas as pd
from pipeline import leaderboard


def accuracies() -> pd.DataFrame:
    u, v = np.random.default_rng(0).uniform(-1, 1, (2, 2000))
    shapes = {"XOR": u * v > 0, "ring": u**2 + v**2 > 2 / np.pi}  # each with classes of equal size

    def accuracy(y: np.ndarray, degree: int) -> float:
        frame, linear = pd.DataFrame({"u": u, "v": v, "y": y}), {"space": {"features": "polynomial"}}
        return leaderboard(frame, {"linear": linear}, features={"polynomial": {"degree": degree}}).accuracy[0]

    return pd.DataFrame({f"degree {d}": {name: accuracy(y, d) for name, y in shapes.items()} for d in (1, 2)})


if __name__ == "__main__":
    print(accuracies().map("{:.1%}".format))
