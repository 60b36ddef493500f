"""Prints, as one line of JSON, what Salt's own loader makes of a configuration. It changes nothing.

The arguments are the configuration's folder, and then `minion`, `master` or both. With none, it prints only the
types of the settings.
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

# Salt reads these, but has them in none of its tables.
UNLISTED_NAMES = [
    *("include", "append_domain", "autosign_grains", "color", "color_theme", "environment", "output", "output_file"),
    *("cmd_blacklist_glob", "cmd_whitelist_glob", "enable_whitelist_modules", "pillar_raise_on_missing"),
    *("fibre_channel_grains", "iscsi_grains", "nvme_grains", "metadata_server_grains", "minion_pillar_cache"),
    *("api_logfile", "api_pidfile", "rest_cherrypy", "rest_tornado", "rest_wsgi", "netapi_disable_clients"),
    *("autoreject_file", "autosign_file", "autosign_grains_dir", "ext_pillar_first", "fileserver_list_cache_time"),
    *("git_pillar_provider", "gitfs_provider", "winrepo_provider", "master_id", "peer_run", "presence_events"),
    *("roster", "roster_defaults", "roster_file", "rosters", "ssh_minion_opts", "syndic_master_port"),
    *("skip_grains", "transport_opts", "userdata_template", "yaml_utf8", "lazy_loader_strict_matching"),
    "module_executors",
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
        if os.path.exists(path) and not os.access(path, os.R_OK):
            return {"closed": True}
        # The same calls as the daemons make, except that minion_id is not written.
        if daemon == "minion":
            options = salt.config.minion_config(path, cache_minion_id=False, ignore_config_errors=False)
        else:
            options = salt.config.master_config(path)
    except SystemExit:
        return {"refusal": ""}
    except PermissionError:
        return {"closed": True}
    except Exception as error:
        return {"refusal": "{}: {}".format(type(error).__name__, error)}
    finally:
        salt.config._read_conf_file = read_file
    values = {name: options[name] for name in NAMES if name in options}
    return {"values": values, "files": files, "names": " ".join(known_names(daemon)), "types": names_by_types()}


def known_names(daemon: str) -> List[str]:
    defaults = salt.config.DEFAULT_MINION_OPTS if daemon == "minion" else salt.config.DEFAULT_MASTER_OPTS
    return sorted({*salt.config.VALID_OPTS, *defaults, *UNLISTED_NAMES})


def type_names(types: Any) -> List[str]:
    if isinstance(types, tuple):
        return [name for each in types for name in type_names(each)]
    return [getattr(types, "__name__", "NoneType")]


def names_by_types() -> Dict[str, str]:
    groups: Dict[str, List[str]] = {}
    for name, types in sorted(salt.config.VALID_OPTS.items()):
        groups.setdefault(" ".join(type_names(types)), []).append(name)
    return {types: " ".join(names) for types, names in groups.items()}


class FirstError(logging.Handler):
    """Salt logs why it cannot read a file, and then exits."""

    message = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.message = self.message or record.getMessage()


def main() -> None:
    if len(sys.argv) == 1:
        print(json.dumps(names_by_types()))
        return
    answers = {}
    for daemon in sys.argv[2:]:
        errors = FirstError(logging.ERROR)
        logging.getLogger().addHandler(errors)
        answers[daemon] = load(sys.argv[1], daemon)
        if answers[daemon].get("refusal") == "":
            answers[daemon]["refusal"] = errors.message
    print("\n" + json.dumps(answers, default=lambda value: list(value) if hasattr(value, "append") else str(value)))


main()
