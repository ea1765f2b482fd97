"""What the benchmarks share: the corpora, peers' environments, and ways to measure."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "benchmarks"
STRUCTKIT = [sys.executable, "-m", "structkit.cli"]
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "BLIS")}


def corpora() -> Path:
    if not os.environ.get("STRUCTKIT_CORPORA"):
        sys.exit("Set STRUCTKIT_CORPORA to the folder that docs/corpora.md describes.")
    return Path(os.environ["STRUCTKIT_CORPORA"]).resolve()


def peer_python(name: str, requirements: Sequence[str], python: str = sys.executable) -> Path:
    """Give the interpreter of a peer's own environment, which is built on first use."""
    folder = WORK / "environments" / name
    if not (folder / "installed").exists():
        subprocess.run([python, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *requirements], check=True)
        (folder / "installed").touch()
    return folder / "bin/python"


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    stdout: str
    stderr: str


def measure(command: Sequence[object], env: Mapping[str, str] = ONE_THREAD, code: int = 0) -> Cost:
    """Run a command, which must exit with `code`; give its time, its peak memory and its output."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        arguments = [str(part) for part in command]
        process = subprocess.Popen(arguments, stdout=out, stderr=err, env={**os.environ, **env})
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        if os.waitstatus_to_exitcode(status) != code:
            sys.exit(f"{' '.join(arguments)} failed:\n{err.read()}")
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Cost(seconds, cpu_seconds, usage.ru_maxrss / 1024, out.read(), err.read())


def best_cpu_seconds(
    contenders: Mapping[str, Callable[[], object]], repeats: int = 3
) -> dict[str, float]:
    """Time the contenders in turn, so that all meet the same machine; keep each one's best."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(repeats):
        for name, contender in contenders.items():
            start = time.process_time()
            contender()
            best[name] = min(best[name], time.process_time() - start)
    return best


def report(results: Mapping[str, object]) -> None:
    print(json.dumps(results, indent=2), flush=True)
