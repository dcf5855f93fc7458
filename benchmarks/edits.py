"""Time what people do all day on the example: a first run, edits, and a run with nothing to do.

    python benchmarks/edits.py [--baseline CHECKOUT] [--repeats 3]

CHECKOUT is another version's folder, after its `make setup`, and is timed in the same way. This also
times `search.reuse` against a full run, on 20,000 simulated rows.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from publishing import markdown
from ruamel.yaml import YAML
from runs import Run, command, environment_of, make_project, repro
from scale import simulate

ROOT = Path(__file__).parents[1]


def edit(project: Path, section: str, key: str, value: object) -> None:
    params = YAML().load(project / "params.yaml")
    params[section][key] = value
    YAML().dump(params, project / "params.yaml")


def copy_example(checkout: Path, project: Path) -> Path:
    shutil.copytree(checkout / "data/raw", project / "data/raw")
    for name in ("params.yaml", "dvc.yaml"):
        shutil.copy(checkout / name, project)
    command("dvc", "init", "--no-scm", folder=project)
    return project


def without_foldwise(project: Path, environment: dict[str, str]) -> dict[str, str]:
    """An environment whose `foldwise` only puts the stamps back, which leaves DVC's own time."""
    shutil.copytree(project / "data/interim/stamps", project / "bin/stamps")
    script = project / "bin/foldwise"
    script.write_text('#!/bin/sh\n[ "$2" = track ] || cp -r bin/stamps data/interim/\n')
    script.chmod(0o755)
    return environment | {"PATH": f"{script.parent}:{environment['PATH']}"}


def measure(checkout: Path, scratch: Path, repeats: int) -> dict[str, float]:
    """The median seconds of each. A run that is not timed compiles the kernels first."""
    environment = environment_of(checkout)
    projects = [copy_example(checkout, scratch / str(number)) for number in range(repeats + 1)]

    def run(project: Path) -> Run:
        return repro(project, environment=environment)

    run(projects.pop())
    times = []
    for project in projects:
        first = run(project)
        edit(project, "model", "threshold", 0.3)
        threshold = run(project)
        edit(project, "families", "linear", {"trials": 6})
        trials = run(project)
        idle, own = run(project), repro(project, environment=without_foldwise(project, environment))
        times.append({
            "A first run": first.wall,
            "The same, but for the searches": first.wall - first.searching,
            "Changing `model.threshold`": threshold.wall,
            "Changing one family's trials, but for its search": trials.wall - trials.searching,
            "Nothing to do, beyond DVC's own time": idle.wall - own.wall,
            "DVC's own time, with nothing to do": own.wall,
        })  # fmt: skip
    return pd.DataFrame(times).median().to_dict()


def reuse(project: Path) -> str:
    table = simulate(40_000)
    table[:20_000].to_csv(project.with_name("table.csv"), index=False)
    make_project(project, project.with_name("table.csv"), "y")
    full = repro(project).wall
    shutil.copytree(project / "models/final", project / "models/earlier")
    table[20_000:].to_csv(
        project / YAML(typ="safe").load(project / "params.yaml")["data"]["path"], index=False
    )
    edit(project, "search", "reuse", "models/earlier")
    again = repro(project).wall
    return f"With `search.reuse`, new rows take {again:.1f} s, or {again / full:.2f} of {full:.1f} s."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--baseline", type=Path, metavar="CHECKOUT")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    checkouts = {"Seconds": ROOT} | ({"Baseline": options.baseline} if options.baseline else {})
    with TemporaryDirectory() as scratch:
        times = {
            name: measure(path, Path(scratch, name), options.repeats) for name, path in checkouts.items()
        }
        print(markdown(pd.DataFrame(times).round(1).rename_axis("What").reset_index()), flush=True)
        print(reuse(Path(scratch, "reuse")))


if __name__ == "__main__":
    main()
