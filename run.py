"""Start Talewright, setting it up first if need be. Takes the flags of `talewright`.

With --install-gguf it only installs llama.cpp, as it does by itself when --model is a GGUF file.
"""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys

from tools.checkout import PYTHON, ROOT, set_up
from tools.gguf_extra import has_gguf, install_gguf


def names_gguf_file(arguments: list[str]) -> bool:
    lines = "\n".join(arguments)
    return bool(re.search(r"(?im)^--(draft-)?model[=\n](?!https?://).*\.gguf$", lines))


if __name__ == "__main__":
    set_up()
    if "--install-gguf" in sys.argv[1:]:
        install_gguf()
        print("GGUF files can be loaded now.")
        sys.exit()
    if names_gguf_file(sys.argv[1:]) and not has_gguf():
        install_gguf()
    command = [str(PYTHON), str(ROOT / "aiserver.py"), *sys.argv[1:]]
    if os.name != "nt":
        os.execv(PYTHON, command)
    # Windows cannot replace a process. Ctrl-C is for the server, which has a reply to store.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(command))
