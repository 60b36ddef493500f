"""Moves the packages in one of salt-pip's folders to the folder of the Python that runs this.

Arguments: `carry`, `carry-into-environment` or `check`; the folder; and the projects to leave out. Pure Python is
copied, which needs no index. What is compiled is installed again, and `check` only asks whether pip can get it.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterable
from importlib.metadata import Distribution
from pathlib import Path


def name_of(package: Distribution) -> str:
    return re.sub(r"[-_.]", "-", package.metadata["Name"] or "").lower()


def packages_in(folder: Path) -> dict[str, Distribution]:
    """An upgrade with salt-pip leaves the old version's record behind, so the latest one counts."""
    records = sorted(folder.glob("*.*-info"), key=lambda record: record.stat().st_mtime)
    return {name_of(package): package for package in map(Distribution.at, records)}


def is_compiled(package: Distribution) -> bool:
    """Against one version of Python, that is: the stable ABI serves all."""
    return any(re.search(r"\.(cpython-|cp)3\d+.*\.(so|pyd)$", file.name) for file in package.files or [])


def pip(*arguments: str) -> bool:
    return subprocess.run([sys.executable, "-I", "-m", "pip", *arguments], check=False).returncode == 0


def fetch(package: Distribution, folder: Path, *command: str) -> None:
    """The same version if this Python can have it, and otherwise a later one."""
    name = name_of(package)
    requirements = [f"{name}{limit}{package.version}" for limit in ("==", ">=")]
    # An index may have a stranger's package under the name of one that came from an address.
    if origin := json.loads(package.read_text("direct_url.json") or "{}"):
        vcs = origin.get("vcs_info")
        requirements = [f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"]]
    if not any(pip(*command, "--no-deps", requirement) for requirement in requirements):
        sys.exit(
            f"{name} {package.version} in {folder} is compiled for one Python, and pip cannot get it again: "
            "name an index that has it with --pip-index, or remove it from that folder"
        )


def copy(old: Path, new: Path, left_out: Iterable[Distribution]) -> None:
    """Links stay links, and nothing in `new` is replaced."""
    skipped = {old / file for package in left_out for file in package.files or []}
    for folder, folders, files in os.walk(old):
        folders[:] = [name for name in folders if name != "__pycache__"]
        links = [name for name in folders if Path(folder, name).is_symlink()]
        for source in {Path(folder, name) for name in files + links} - skipped:
            target = new / source.relative_to(old)
            if not os.path.lexists(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                draft = target.with_name(f".{target.name}.draft")
                draft.unlink(missing_ok=True)
                shutil.copy2(source, draft, follow_symlinks=False)
                draft.replace(target)


def give_to_owner_of(old: Path, new: Path) -> None:
    """salt-pip writes as the minion's user."""
    owner = old.stat()
    if hasattr(os, "chown") and new.exists():
        for path in [new, *new.rglob("*")]:
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def carry(old: Path, new: Path, unneeded: set[str], *install: str) -> None:
    packages, there = packages_in(old), packages_in(new)
    compiled = {name for name in packages if is_compiled(packages[name])}
    for name in sorted(compiled - unneeded - there.keys()):
        fetch(packages[name], old, *install)
    # One of the same version may be what an interrupted run has half copied.
    others = {name for name in packages.keys() & there.keys() if packages[name].version != there[name].version}
    copy(old, new, [packages[name] for name in unneeded | compiled | others])


def main(verb: str, old: Path, ours: list[str]) -> None:
    new = old.with_name("extras-{}.{}".format(*sys.version_info))
    library = Path(sysconfig.get_path("purelib"))
    packages, salts_own = packages_in(old), packages_in(library)
    # What came only as a dependency would hide the newer copy that Salt brings.
    unneeded = {name for name in packages if name in salts_own and packages[name].read_text("REQUESTED") is None}
    unneeded |= packages.keys() & ours
    if verb == "check":
        with tempfile.TemporaryDirectory() as downloads:
            for name in sorted(packages.keys() - unneeded):
                if is_compiled(packages[name]):
                    fetch(packages[name], old, "download", "--dest", downloads)
    elif verb == "carry-into-environment":
        carry(old, library, unneeded, "install")
    elif new != old:
        carry(old, new, unneeded, "install", "--target", str(new))
        give_to_owner_of(old, new)
        if hasattr(os, "sync"):
            os.sync()
        shutil.rmtree(old)


main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
