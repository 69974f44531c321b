"""Builds the project's programs, and measures whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def build(package: str, folder: Path) -> str:
    """Returns a package's program, which it builds unless the folder has it."""
    program = folder / Path(package).name
    if not program.exists():
        subprocess.run(["go", "build", "-o", program, package], cwd=ROOT, check=True)
    return str(program)


def generate_tpc(suite: str, folder: Path, scale: str) -> None:
    """Writes the tables and the jobs of TPC-H or TPC-DS, unless the folder has them."""
    if not (folder / "jobs").exists():  # The generator writes those last.
        generate = ["go", "run", ".", suite, folder, scale]
        subprocess.run(generate, cwd=ROOT / "test" / "tpc", env=os.environ | {"CGO_ENABLED": "1"}, check=True)


def measure(argv: list[str], env: dict[str, str]) -> tuple[float, float]:
    """Returns wall seconds and peak MiB."""
    with tempfile.TemporaryFile() as log, tempfile.NamedTemporaryFile("r") as peak:
        os.sync()
        start = time.monotonic()
        # A child of this process would count the memory that it had before it became the program.
        done = subprocess.run(["/usr/bin/time", "-f", "%M", "-o", peak.name, *argv], env=env, stdout=log, stderr=log)
        seconds = time.monotonic() - start
        if done.returncode != 0:
            log.seek(0)
            sys.exit(f"{argv} failed:\n{log.read().decode(errors='replace')[-2000:]}")
        return seconds, int(peak.read()) / 1024
