"""Prints, as one line of JSON, what Salt's own loader makes of a configuration. It changes nothing.

The arguments are the configuration's folder, and then `minion`, `master` or both.
"""

import json
import logging
import os
import sys
from typing import Any, Dict, List

import salt.config

NAMES = [
    *("id", "master", "master_type", "file_client", "use_master_when_local", "user"),
    *("pki_dir", "cachedir", "sock_dir", "log_file"),
    *("master_port", "publish_port", "ret_port", "interface", "acceptance_wait_time", "acceptance_wait_time_max"),
]


def load(folder: str, daemon: str) -> Dict[str, Any]:
    files: List[str] = []
    read_file = salt.config._read_conf_file

    def read_and_note(path: str) -> Any:
        files.append(path)
        return read_file(path)

    salt.config._read_conf_file = read_and_note
    try:
        path = os.path.join(folder, daemon)
        # The same calls as the daemons make, except that minion_id is not written.
        if daemon == "minion":
            options = salt.config.minion_config(path, cache_minion_id=False, ignore_config_errors=False)
        else:
            options = salt.config.master_config(path)
    except SystemExit:
        return {"refusal": ""}
    except Exception as error:
        return {"refusal": "{}: {}".format(type(error).__name__, error)}
    finally:
        salt.config._read_conf_file = read_file
    return {"values": {name: options[name] for name in NAMES if name in options}, "files": files}


class FirstError(logging.Handler):
    """Salt logs why it cannot read a file, and then exits."""

    message = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.message = self.message or record.getMessage()


def main() -> None:
    answers = {}
    for daemon in sys.argv[2:]:
        errors = FirstError(logging.ERROR)
        logging.getLogger().addHandler(errors)
        answers[daemon] = load(sys.argv[1], daemon)
        if answers[daemon].get("refusal") == "":
            answers[daemon]["refusal"] = errors.message
    print("\n" + json.dumps(answers, default=lambda value: list(value) if hasattr(value, "append") else str(value)))


main()
