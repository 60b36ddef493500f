"""Makes the slim tree that this Python was started from behave as a whole onedir."""

import pathlib
import sys

import _salt_onedir_extras
import quick_imports

quick_imports.install()

home = pathlib.Path(sys.prefix)
sys.RELENV = home
# Otherwise multiprocessing starts the runtime's python.exe, where a real minion starts its own.
sys._base_executable = sys.executable

# The tree's salt folder holds only what tells its version, so the runtime's must be found first.
own_packages = str(home / "Lib" / "site-packages")
sys.path.remove(own_packages)
sys.path.append(own_packages)

_salt_onedir_extras.setup(home / "Lib" / "site.py")
