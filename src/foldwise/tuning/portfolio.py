"""The settings that families try first. benchmarks/portfolio.py writes this file."""

PORTFOLIO: dict[str, dict[str, list[tuple]]] = {
    "booster": {
        "keys": [
            (
                "features",
                "target",
                "learning_rate",
                "max_leaves",
                "min_samples_leaf",
                "l2_regularization",
                "subsample",
                "colsample",
                "max_features",
                "extra_trees",
                "shared_trees",
                "max_bins",
            )
        ],
        "small": [
            ("engineered", "plain", 0.05, 128, 2, 3.0, 0.9, 0.6, 0.4, True, True, 64),
            ("plain", "log", 0.0755, 15, 4, 0.647, 0.793, 0.996, 0.394, True, False, 64),
            ("plain", "poisson", 0.05, 140, 14, 0.779, 0.988, 0.653, 0.228, False, True, 255),
            ("engineered", "log", 0.0625, 2, 3, 0.216, 0.407, 0.593, 0.783, True, True, 255),
            ("plain", "log", 0.0249, 396, 5, 0.453, 0.723, 0.954, 0.119, True, False, 64),
            ("engineered", "log", 0.0176, 2, 3, 0.08, 0.756, 0.745, 0.319, True, True, 64),
            ("engineered", "log", 0.0501, 165, 44, 0.43, 0.456, 0.393, 0.524, False, True, 255),
            ("engineered", "plain", 0.04, 24, 20, 1.0, 0.8, 0.5, 0.5, False, False, 64),
            ("smooth", "plain", 0.0518, 173, 41, 23.5, 0.933, 0.557, 0.639, True, True, 64),
            ("engineered", "poisson", 0.0194, 8, 48, 1.69, 0.857, 0.914, 0.657, True, False, 64),
            ("smooth", "log", 0.09, 164, 12, 6.41, 0.682, 0.934, 0.446, True, False, 64),
            ("plain", "log", 0.1, 4, 10, 5.0, 0.6, 1.0, 0.3, True, False, 64),
        ],
        "large": [
            ("engineered", "plain", 0.05, 128, 2, 3.0, 0.9, 0.6, 0.4, True, True, 64),
            ("engineered", "log", 0.0625, 2, 3, 0.216, 0.407, 0.593, 0.783, True, True, 255),
            ("plain", "log", 0.0755, 15, 4, 0.647, 0.793, 0.996, 0.394, True, False, 64),
            ("engineered", "plain", 0.04, 24, 20, 1.0, 0.8, 0.5, 0.5, False, False, 64),
            ("smooth", "plain", 0.0518, 173, 41, 23.5, 0.933, 0.557, 0.639, True, True, 64),
            ("engineered", "log", 0.0176, 2, 3, 0.08, 0.756, 0.745, 0.319, True, True, 64),
            ("plain", "log", 0.0249, 396, 5, 0.453, 0.723, 0.954, 0.119, True, False, 64),
            ("engineered", "log", 0.0501, 165, 44, 0.43, 0.456, 0.393, 0.524, False, True, 255),
            ("plain", "poisson", 0.05, 140, 14, 0.779, 0.988, 0.653, 0.228, False, True, 255),
            ("engineered", "poisson", 0.0194, 8, 48, 1.69, 0.857, 0.914, 0.657, True, False, 64),
            ("engineered", "log", 0.0483, 33, 40, 1.21, 0.696, 0.82, 0.635, False, True, 255),
            ("engineered", "log", 0.05, 8, 20, 1.0, 0.8, 0.5, 0.3, False, False, 64),
        ],
    },
    "mlp": {
        "keys": [
            (
                "features",
                "target",
                "units",
                "layers",
                "members",
                "bins",
                "activation",
                "learning_rate",
                "weight_decay",
                "dropout",
            )
        ],
        "small": [
            ("embedded", "log", 96, 3, 1, 64, "relu", 0.006, 0.05, 0.02),
            ("enriched", "plain", 90, 3, 2, 17, "relu", 0.0126, 0.744, 0.225),
            ("embedded", "log", 55, 1, 1, 21, "relu", 0.00751, 0.0565, 0.179),
            ("embedded", "plain", 96, 3, 1, 32, "silu", 0.008, 0.04, 0.0),
            ("embedded", "log", 128, 1, 2, 8, "silu", 0.004, 0.9, 0.35),
        ],
        "large": [
            ("embedded", "log", 96, 3, 1, 64, "relu", 0.006, 0.05, 0.02),
            ("enriched", "plain", 90, 3, 2, 17, "relu", 0.0126, 0.744, 0.225),
            ("embedded", "plain", 96, 3, 1, 32, "silu", 0.008, 0.04, 0.0),
            ("enriched", "plain", 129, 3, 3, 85, "silu", 0.00943, 0.38, 0.349),
            ("embedded", "log", 64, 3, 2, 19, "silu", 0.00622, 0.0977, 0.137),
        ],
    },
    "forest": {
        "keys": [("kind", "max_features", "min_samples_leaf")],
        "small": [
            ("extra_trees", 0.5, 2),
            ("extra_trees", 0.221, 7),
        ],
        "large": [
            ("extra_trees", 0.5, 2),
            ("extra_trees", 0.221, 7),
        ],
    },
}
