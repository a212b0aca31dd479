"""`python -m tools.bundle x86_64|aarch64`: a folder that installs Masthead with no internet."""

import argparse
import configparser
import shutil
import subprocess
import sys
from pathlib import Path

_ROOT = Path(__file__).parent.parent
# Python 3.11 is Debian 12's and Raspberry Pi OS Bookworm's, and 3.13 is Trixie's.
_PYTHONS, _NEWEST_GLIBC = ("3.11", "3.13"), 36
_INSTALLER = """#!/bin/sh
# Installs or upgrades Masthead. Run it as root: sudo sh install.sh
set -eu
here=$(cd "$(dirname "$0")" && pwd)
[ "$(uname -m)" = {machine} ] || {{ echo "This bundle is for {machine}." >&2; exit 1; }}
umask 022
# Without ensurepip, which a board may lack: pip runs from its own wheel.
python3 -m venv --without-pip /opt/masthead
/opt/masthead/bin/python "$(echo "$here"/wheels/pip-*.whl)/pip" install --quiet --no-index \\
    --force-reinstall --find-links "$here/wheels" masthead
ln -sf /opt/masthead/bin/masthead /usr/local/bin/masthead
/opt/masthead/bin/masthead install
"""


def build_bundle(machine: str, folder: Path, pythons: list[str]) -> None:
    wheels, pip = folder / "wheels", [sys.executable, "-m", "pip", "--quiet"]
    shutil.rmtree(wheels, ignore_errors=True)
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", wheels, _ROOT], check=True)
    (metadata := configparser.ConfigParser()).read(_ROOT / "setup.cfg")
    wanted = ["pip", *metadata["options"]["install_requires"].split()]
    tags = ["manylinux2014", *(f"manylinux_2_{n}" for n in range(17, _NEWEST_GLIBC + 1))]
    platforms = [f"--platform={tag}_{machine}" for tag in tags]
    for python in pythons:
        target = ["--only-binary=:all:", f"--python-version={python}", *platforms]
        subprocess.run([*pip, "download", "--dest", wheels, *target, *wanted], check=True)
    (folder / "install.sh").write_text(_INSTALLER.format(machine=machine))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("machine", choices=["x86_64", "aarch64"])
    parser.add_argument("--out", type=Path, help="default: dist/masthead-MACHINE")
    parser.add_argument("--python", action="append", help=f"default: {' and '.join(_PYTHONS)}")
    chosen = parser.parse_args()
    out = chosen.out or _ROOT / "dist" / f"masthead-{chosen.machine}"
    build_bundle(chosen.machine, out, chosen.python or list(_PYTHONS))
    print(f"Copy {out} to a USB stick. On the board: sudo sh install.sh")
