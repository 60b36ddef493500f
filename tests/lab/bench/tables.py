"""The results as Markdown."""

import os
import re
import statistics
from pathlib import Path

from hosts import Sample
from results import CONTENDERS, Results, median_seconds

SHORTEST_STEP_SHOWN = 0.05


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows]) if rows else ""


def seconds(value: float) -> str:
    return f"{value:.{3 if value < 0.1 else 2 if value < 10 else 1}f}"


def spread(samples: list[Sample]) -> str:
    times = [sample.seconds for sample in samples]
    return f"{seconds(median_seconds(samples))} s ({seconds(min(times))}-{seconds(max(times))})"


def verdict(value: float, target: float | None) -> str:
    return "" if target is None else f" ({'meets' if value <= target else 'MISSES'} {target:g})"


def times(results: Results) -> str:
    lines = []
    for row, samples in results.rows():
        ratios = {who: median_seconds(samples["ours"]) / median_seconds(theirs) for who, theirs in samples.items()}
        cells = [row.title, str(len(samples["ours"]))]
        cells += [spread(samples[who]) if who in samples else "" for who in CONTENDERS]
        for who in ("script", "floor"):
            cells.append(f"{ratios[who]:.3f}{verdict(ratios[who], row.targets.get(who))}" if who in ratios else "")
        lines.append(cells)
    return table(["Work", "Runs", *CONTENDERS.values(), "Against the script", "Against the floor"], lines)


def steps(results: Results, work: str) -> str:
    samples = results.of(work, "ours")
    names = dict.fromkeys(name for sample in samples for name in sample.steps)
    medians = {name: statistics.median(sample.steps.get(name, 0) for sample in samples) for name in names}
    shown = [[name, f"{value:.2f}"] for name, value in medians.items() if value >= SHORTEST_STEP_SHOWN]
    return table([f"Step ({work})", "Median seconds"], shown)


def sizes(results: Results, binary: Path) -> str:
    lines = [("Binary", binary.stat().st_size / 1e6, 10)]
    for work in ("packages", "tarball"):
        if samples := results.of(work, "ours"):
            lines.append((f"Our own peak memory, {work}", max(sample.peak_megabytes for sample in samples), 64))
    return table(["Size", "MB"], [[name, f"{size:.2f}{verdict(size, target)}"] for name, size, target in lines])


def growth(results: Results) -> str:
    small, large = results.of("json 1", "ours"), results.of("json 10", "ours")
    if not (small and large):
        return ""
    memory = [statistics.median(sample.peak_megabytes for sample in samples) for samples in (small, large)]
    lines = [
        ["Time", spread(small), spread(large), f"{median_seconds(large) / median_seconds(small):.1f} times"],
        ["Peak memory", *(f"{size:.1f} MB" for size in memory), f"{memory[1] / memory[0]:.1f} times"],
    ]
    return table(["`-C -j @FILE`", "1 MB", "10 MB", "Growth"], lines)


def keys(results: Results) -> str:
    few, many = results.of("keys 1000", "ours"), results.of("keys 10000", "ours")
    if not (few and many):
        return ""
    times = median_seconds(many) / median_seconds(few)
    line = ["Time", spread(few), spread(many), f"{times:.1f} times{verdict(times, 15)}"]
    return table(["`-C -M -k DIR`", "1,000 keys", "10,000 keys", "Growth"], [line])


def fleet(results: Results) -> str:
    sizes = [results.of("fleet 200", "ours"), results.of("fleet 2000", "ours")]
    if not all(sizes):
        return ""
    lines = []
    for name, field in [("Seconds", "seconds"), ("Peak memory, MB", "peak_megabytes"), ("Published jobs", "jobs")]:
        few, many = (statistics.median(getattr(sample, field) for sample in samples) for samples in sizes)
        lines.append([name, f"{few:.4g}", f"{many:.4g}", f"{many / few:.1f} times{verdict(many / few, 10)}"])
    return table(["`rollout`, simulated", "200 minions", "2,000 minions", "Growth"], lines)


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{os.cpu_count()} cores of {model[1] if model else os.uname().machine}. Times are medians (least-most)."


def markdown(results: Results, binary: Path) -> str:
    parts = [machine(), times(results), sizes(results, binary), growth(results), keys(results), fleet(results)]
    parts += [steps(results, work) for work in ("packages", "tarball", "dnf", "pip", "upgrade")]
    return "\n\n".join(filter(None, parts))
