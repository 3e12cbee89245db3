import fcntl
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from coalhmm.bench import Estimate, evaluate, run_method
from coalhmm.bench.method import cpu_seconds
from tests.bench.helpers import small


def look(task, code):
    """Runs `code`, and reports what it left in `seen`."""
    names = {"os": os, "sys": sys, "np": np, "cpu_seconds": cpu_seconds, "seen": None}
    exec(code, names)
    return Estimate(extra={"seen": names["seen"], "process": os.getpid(), "launcher": os.getppid()})


def run(code):
    return run_method(small(), look, {"code": code}, pairs=2, isolate=True)


def seen(code):
    return run(code).estimate.extra["seen"]


def test_runs_share_a_launcher_and_nothing_else():
    code = "seen = hasattr(np, 'mark'), np.random.random(); np.mark = 1"
    runs = [run(code).estimate.extra for _ in range(3)]
    assert [len({own[key] for own in runs}) for key in ("launcher", "process", "seen")] == [1, 3, 3]
    assert not any(own["seen"][0] for own in runs)


def test_time_and_memory_are_each_runs_own():
    before = run("")
    costly = run("np.ones(40_000_000); end = cpu_seconds() + 0.3\nwhile cpu_seconds() < end: pass")
    after = run("")
    assert costly.peak_mb - before.peak_mb == pytest.approx(320, abs=10)
    assert after.peak_mb == pytest.approx(before.peak_mb, abs=5)
    assert after.seconds + after.preparation_seconds < 0.3 <= costly.seconds


def test_libraries_are_kept_only_for_the_method_that_used_them():
    code = "seen = 'scipy.signal' in sys.modules; import scipy.signal"
    cold, warm = run(code), run(code)
    assert (cold.estimate.extra["seen"], warm.estimate.extra["seen"]) == (False, True)
    assert not seen("seen = 'scipy.signal' in sys.modules")
    assert warm.preparation_seconds > 0
    if sys.platform == "linux":
        assert warm.peak_mb == pytest.approx(cold.peak_mb, rel=0.05)


def test_a_run_sees_the_callers_present_surroundings(monkeypatch, tmp_path):
    code = "seen = os.environ.get('COALHMM_MARK'), os.getcwd()"
    assert seen(code) == (None, os.getcwd())
    monkeypatch.setenv("COALHMM_MARK", "set")
    monkeypatch.chdir(tmp_path)
    assert seen(code) == ("set", os.getcwd())


def test_the_next_run_survives_a_crash_and_the_loss_of_its_launcher():
    crash = run("print('last words', flush=True); os.kill(os.getpid(), 9)")
    assert crash.status == "failed: its process ended with status -9. last words"
    launcher = run("").estimate.extra["launcher"]
    os.kill(launcher, signal.SIGKILL)
    os.waitpid(launcher, 0)
    assert seen("seen = 1") == 1


def test_runs_at_once_get_their_own_answers():
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(seen, [f"seen = {n}" for n in range(8)])) == list(range(8))


def hanging(file):
    """Code whose program holds a lock on `file` for as long as it lives."""
    return (
        f"import fcntl, subprocess; held = open({str(file)!r}, 'w'); fcntl.flock(held, fcntl.LOCK_EX)\n"
        "subprocess.run(['sh', '-c', 'echo started; sleep 600'], stdout=held)"
    )


def is_freed(file):
    with file.open() as lock:
        for _ in range(3000):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.01)
            else:
                return True
    return False


def test_a_hanging_run_is_stopped_with_its_programs(tmp_path):
    scores = evaluate(small(), look, {"code": hanging(tmp_path / "lock")}, isolate=True, timeout=2)
    assert scores.status.startswith("failed: stopped after 2 s")
    assert is_freed(tmp_path / "lock")
    assert seen("seen = 1") == 1


@pytest.mark.parametrize("stop", [os.kill, os.killpg])
def test_a_killed_study_leaves_no_program_running(tmp_path, stop):
    if stop is os.killpg and sys.platform != "linux":
        pytest.skip("only Linux ends a process on SIGIO")
    file = tmp_path / "lock"
    script = f"from tests.bench.test_isolation import run; run({hanging(file)!r})"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, start_new_session=True) as study:
        while not (file.exists() and file.read_text()):
            assert study.poll() is None
            time.sleep(0.05)
        stop(study.pid, signal.SIGKILL)
    assert is_freed(file)
