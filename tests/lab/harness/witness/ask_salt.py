"""ask_salt.py FOLDER: prints, as JSON, the version of the Salt that runs this and what its loader reads in FOLDER."""

import json
import os
import sys

import salt.config
import salt.version

NAMES = [
    *("id", "master", "master_type", "file_client", "use_master_when_local"),
    *("pki_dir", "sock_dir", "log_file", "publish_port", "hash_type", "zmq_filtering"),
    *("master_finger", "verify_master_pubkey_sign", "acceptance_wait_time", "acceptance_wait_time_max"),
]

try:
    path = os.path.join(sys.argv[1], "minion")
    options = salt.config.minion_config(path, cache_minion_id=False, ignore_config_errors=False)
    settings = {name: options.get(name) for name in NAMES}
except (Exception, SystemExit):
    settings = None
print("\n" + json.dumps({"version": salt.version.__version__, "settings": settings}, default=str))
