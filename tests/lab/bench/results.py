"""Samples on disk, one file for each kind of work, and the rows that are read from them."""

import dataclasses
import json
import statistics
from pathlib import Path

from hosts import Sample

CONTENDERS = {"ours": "minion-bootstrap", "script": "bootstrap-salt.sh", "floor": "Floor"}


@dataclasses.dataclass
class Row:
    work: str
    title: str
    # The most that our median may be, as a multiple of another contender's.
    targets: dict[str, float]


ROWS = [
    Row("packages", "Fresh host, packages", {"script": 0.5, "floor": 0.85}),
    Row("tarball", "Fresh host, `tarball`", {"script": 0.2, "floor": 1}),
    Row("dnf", "Fresh host, dnf", {"floor": 1}),
    Row("pip", "Fresh host, `pip`", {"floor": 0.75}),
    Row("again", "The same command again", {"script": 0.02}),
    Row("silence", "The minion's silence during a change", {"floor": 1.1}),
    Row("rollback", "From the crash of a bad setting until the minion is back", {"floor": 1.5}),
    Row("status", "`status`, against `salt-call test.ping`", {"floor": 0.5}),
    Row("rollout", "An upgrade of three minions, one and then two", {"floor": 1.3}),
    Row("upgrade", "An upgrade", {"script": 0.6}),
    Row("join", "Fresh host, `--join`, to its first ping", {"script": 0.45, "floor": 1.3}),
    Row("join sealed", "Sealed clone, `--join`, to its first ping", {"script": 0.15}),
    Row("packages slow", "Packages at 50 Mbit/s", {}),
    Row("tarball slow", "`tarball` at 50 Mbit/s", {}),
    Row("packages one-core", "Packages on one core", {"floor": 1}),
]


def median_seconds(samples: list[Sample]) -> float:
    return statistics.median(sample.seconds for sample in samples)


class Results:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.measured: dict[str, dict[str, list[Sample]]] = {}

    def add(self, work: str, who: str, sample: Sample) -> None:
        """Saves at once. The first sample of a work replaces those of an earlier benchmark."""
        samples = self.measured.setdefault(work, {})
        samples.setdefault(who, []).append(sample)
        (self.folder / f"{work}.json").write_text(json.dumps(samples, default=dataclasses.asdict))

    def of(self, work: str, who: str) -> list[Sample]:
        if who == "script":
            work = work.replace("tarball", "packages")
        file = self.folder / f"{work}.json"
        return [Sample(**sample) for sample in json.loads(file.read_text()).get(who, [])] if file.exists() else []

    def rows(self) -> list[tuple[Row, dict[str, list[Sample]]]]:
        """Each row that we have been measured in, with the samples of all who have."""
        measured = [row for row in ROWS if self.of(row.work, "ours")]
        return [(row, {who: found for who in CONTENDERS if (found := self.of(row.work, who))}) for row in measured]
