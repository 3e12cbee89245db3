"""Time a whole process, as a user would."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

# A child inherits its parent's peak memory, so a small process starts the one that is measured.
_LAUNCHER = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(os.waitstatus_to_exitcode(status))
"""


def timed_command(
    *words: object, folder: Path, environment: Mapping[str, str] | None = None
) -> dict[str, float]:
    """Run `coalhmm WORDS...` in `folder`; return its wall `seconds`, `cpu_seconds` and `peak_mb`."""
    command = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, "-m", "coalhmm", *map(str, words)]
    start = time.perf_counter()
    done = subprocess.run(
        command, cwd=folder, env={**os.environ, **(environment or {})}, capture_output=True, text=True
    )
    seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"coalhmm {' '.join(map(str, words))} failed: {done.stderr[-500:]}")
    cpu_seconds, peak = map(float, done.stdout.split())
    return {"seconds": seconds, "cpu_seconds": cpu_seconds, "peak_mb": peak / 1e6}
