"""The PyTorch side of network.py. It runs in PyTorch's own environment, and prints its result as JSON."""

import json
import sys
import time
import timeit
from itertools import pairwise

import numpy as np
import torch
from torch import nn

SIZE = 4  # of an embedding


class Network(nn.Module):
    """Takes foldwise's coded rows: the features, and then each one's position among its knots."""

    def __init__(self, features: int, task: dict) -> None:
        super().__init__()
        self.bins, widths = task["bins"], [features * (1 + SIZE)] + [task["units"]] * task["layers"]
        self.rises = nn.Parameter(torch.zeros(features, self.bins, SIZE))
        self.scales = nn.Parameter(torch.ones(widths[0]))
        layers = []
        for before, after in pairwise(widths):
            layers += [nn.Linear(before, after), nn.SiLU(), nn.Dropout(task["dropout"])]
        self.layers = nn.Sequential(*layers, nn.Linear(widths[-1], 1))

    def forward(self, coded: torch.Tensor) -> torch.Tensor:
        direct, positions = coded.chunk(2, dim=1)
        ramps = (positions.T[..., None] - torch.arange(self.bins)).clamp(0, 1) - 0.5
        vectors = (ramps @ self.rises / self.bins**0.5).transpose(0, 1).flatten(1)
        return self.layers(torch.cat([direct, vectors], dim=1) * self.scales)[:, 0]


def make_optimizer(network: Network, task: dict) -> torch.optim.Optimizer:
    """Fused, where PyTorch offers that on a CPU."""
    parameters = network.parameters()
    rate, decay = task["learning_rate"] * task["pace"], task["weight_decay"]
    return {
        "adam": lambda: torch.optim.AdamW(parameters, rate, (0.9, 0.95), weight_decay=decay, fused=True),
        "rmsprop": lambda: torch.optim.RMSprop(parameters, rate, alpha=0.95),
        "adagrad": lambda: torch.optim.Adagrad(parameters, rate, fused=True),
        "momentum": lambda: torch.optim.SGD(parameters, rate, momentum=0.9, dampening=0.9, fused=True),
        "sgd": lambda: torch.optim.SGD(parameters, rate, fused=True),
    }[task["optimizer"]]()


def main() -> None:
    torch.set_num_threads(1)
    rows = {name: torch.tensor(values, dtype=torch.float32) for name, values in np.load(sys.argv[1]).items()}
    task, trained = json.loads(sys.argv[2]), []

    def train() -> None:
        torch.manual_seed(0)
        network = Network(rows["train"].shape[1] // 2, task)
        optimizer = make_optimizer(network, task)
        for batch in torch.randint(len(rows["y"]), (task["steps"], task["batch_size"])):
            optimizer.zero_grad()
            (nn.functional.mse_loss(network(rows["train"][batch]), rows["y"][batch]) / 2).backward()
            optimizer.step()
        trained.append(network.eval())

    seconds = min(timeit.repeat(train, timer=time.process_time, number=1, repeat=3))
    errors = trained[-1](rows["test"]).detach() - rows["y_test"]
    print(json.dumps({"seconds": seconds, "rmse": float(errors.square().mean().sqrt())}))


if __name__ == "__main__":
    main()
