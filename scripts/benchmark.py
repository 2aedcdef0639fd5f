"""Measures every speed figure in docs/performance.md, in that page's order. Run it on a quiet machine.

    python scripts/benchmark.py [PART...]

It takes about 17 minutes on two cores. Each part is a script of its own, which has more options.
"""

import argparse
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

PARTS = {"engine": (), "clay": (), "wait": ("--turns", "6"), "turn": (), "window": (), "models": ()}
VIRTUAL_SCREEN = ("xvfb-run", "--auto-servernum", "--server-args", "-screen 0 1280x720x24")


def measure(part: str) -> bool:
    print(f"\n## {part}", flush=True)
    is_headless = sys.platform == "linux" and not os.environ.get("DISPLAY")
    screen = VIRTUAL_SCREEN if part == "window" and is_headless and shutil.which("xvfb-run") else ()
    script = Path(__file__).with_name(f"benchmark_{part}.py")
    return subprocess.call([*screen, sys.executable, script, *PARTS[part]]) == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}. Choose from: {', '.join(PARTS)}")
    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}, {os.cpu_count()} cores")
    failed = [part for part in parts if not measure(part)]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
