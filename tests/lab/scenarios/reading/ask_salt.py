"""Prints, as one JSON map, what Salt's own loader makes of each folder under the one that is given."""

import json
import logging
import sys
from pathlib import Path
from typing import Any

import salt.config
import salt.grains.extra
import salt.minion
import salt.utils.network

# What Salt would ask of the network or of a module, it gets from us.
NOT_IN_THE_FILES = "not-in-the-files"
salt.utils.network.generate_minion_id = lambda: NOT_IN_THE_FILES
salt.config.call_id_function = lambda opts: NOT_IN_THE_FILES
salt.utils.network.dns_check = lambda *arguments: NOT_IN_THE_FILES


class SkippedFiles(logging.Handler):
    """Notices when Salt says that it goes on without a file."""

    seen = False

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        is_skip = message.startswith(("Error parsing configuration file", "Bad syntax in grains file"))
        self.seen |= is_skip and "_schedule.conf" not in message


def masters(opts: dict[str, Any]) -> list[Any]:
    """Those whose names the minion would look up."""
    if opts["master_type"] == "disable":
        return []
    named = list(opts["master"]) if isinstance(opts["master"], list) else [opts["master"]]
    keys = ["file_client", "use_master_when_local", "ipv6", "source_ret_port", "source_publish_port"]
    needed = {key: opts[key] for key in keys} | {"master_port": 0, "source_interface_name": "", "source_address": ""}
    return [name for name in named if salt.minion.resolve_dns(needed | {"master": [name]})["master_ip"] != "127.0.0.1"]


def read(config: Path, skipped: SkippedFiles) -> dict[str, Any]:
    skipped.seen = False
    # A run that refused has not written the drop-in that says where the prefix is.
    prefix = {"root_dir": str(config.parent.parent)}
    try:
        defaults = salt.config.DEFAULT_MINION_OPTS.copy() | prefix
        # As the daemons call them: only a minion stops at a bad drop-in.
        minion = salt.config.minion_config(str(config / "minion"), defaults=defaults, ignore_config_errors=False)
        master = None
        if (config / "master").exists():
            defaults = salt.config.DEFAULT_MASTER_OPTS.copy() | prefix
            master = salt.config.master_config(str(config / "master"), defaults=defaults)
    except (Exception, SystemExit) as error:
        return {"loads": False, "cause": repr(error)}
    salt.grains.extra.__opts__ = {"conf_file": str(config / "minion")}
    salt.grains.extra.config()
    return {
        "loads": True,
        "skips a file": skipped.seen,
        "id": None if minion["id"].startswith(NOT_IN_THE_FILES) else minion["id"],
        "masters": masters(minion),
        "user": minion["user"],
        "master's user": master["user"] if master else None,
    }


def main() -> None:
    skipped = SkippedFiles()
    logging.root.handlers = [skipped]
    logging.root.setLevel(logging.WARNING)
    answers = {folder.name: read(folder / "etc/salt", skipped) for folder in Path(sys.argv[1]).iterdir()}
    json.dump(answers, sys.stdout, default=repr)


if __name__ == "__main__":
    main()
