"""Times minion-bootstrap, bootstrap-salt.sh and the floors side by side, prints Markdown and draws a chart.

Every sample is saved as it is taken. A group that is not named keeps its results from before.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import changes
import chart
import joining
import rollout
import tables
import trials
from hosts import HERE, lab
from results import Results

PROJECT = HERE.parents[2]
GROUPS = {**trials.GROUPS, **changes.GROUPS, "join": joining.TRIALS}
GROUPS |= {"rollout": rollout.TRIALS, "fleet": rollout.SIMULATED}


def release_binary() -> Path:
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=PROJECT, check=True)
    return next(PROJECT.glob(f"target/{os.uname().machine}-*-gnu/release/minion-bootstrap"))


def measure(groups: list[str], runs: int, results: Results) -> None:
    for run in range(runs):
        for group in groups:
            in_turn = GROUPS[group]
            # A different contender goes first each time.
            first = run % len(in_turn)
            for trial in in_turn[first:] + in_turn[:first]:
                for work, who, sample in trial():
                    results.add(work, who, sample)
                    print(f"run {run + 1}/{runs}  {work:18} {who:7} {sample.seconds:7.2f} s", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(prog="lab bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)} (default: all)")
    parser.add_argument("--runs", type=int, default=5, help="0 only reports what was saved (default: 5)")
    parser.add_argument("--binary", type=Path, help="default: a release build of this checkout")
    parser.add_argument("--results", type=Path, default=Path(lab("path"), "bench"), help="default: %(default)s")
    parser.add_argument("--chart", type=Path, default=PROJECT / "docs/performance.svg", help="default: %(default)s")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group named {', '.join(unknown)}")

    binary = (options.binary or release_binary()).resolve(strict=True)
    os.environ["MINION_BOOTSTRAP"] = str(binary)
    results = Results(options.results)
    measure(options.groups or list(GROUPS), options.runs, results)
    print(tables.markdown(results, binary))
    if results.rows():
        options.chart.write_text(chart.svg(results))


main()
