"""Start Talewright, setting it up first if need be. Takes the flags of `talewright`."""

import os
import signal
import subprocess
import sys

from tools.checkout import PYTHON, ROOT, set_up

if __name__ == "__main__":
    set_up()
    command = [str(PYTHON), str(ROOT / "aiserver.py"), *sys.argv[1:]]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # Windows cannot replace a process. Ctrl-C is for the server, which has a reply to store.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(command))
