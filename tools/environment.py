"""Make .venv, and install into it what the site needs or everything: `python3 -m tools.environment site|all`.

This runs before anything is installed, on whatever Python the reader has. So it uses only the standard
library, and only what Python 3.6 has.
"""

import os
import platform
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
OLDEST = (3, 15)
INTEL_MAC = """\
PyTorch has no current release for Intel Macs, so the chapters cannot run here. Run them in Colab, as
book/running.md explains. `make book` needs no PyTorch, and works.
If this Mac has an Apple processor, this Python was built for Intel: delete .venv, and use an arm64 Python."""


def require_recent_python(remedy: str) -> None:
    if sys.version_info < OLDEST:
        sys.exit(
            f"The book needs Python {OLDEST[0]}.{OLDEST[1]} or later, "
            f"and {sys.executable} is Python {platform.python_version()}. {remedy}"
        )


def create() -> None:
    require_recent_python(
        "Install a newer one from python.org. If python3 is still the old one after that, name the new one: "
        "make book PYTHON3=python3.15"
    )
    subprocess.run([sys.executable, "-m", "venv", str(VENV)], check=True)


def install(part: str) -> None:
    """Install into the Python that is running, which is .venv's."""
    require_recent_python("Delete the folder .venv, and run the command again.")
    import tomllib

    if part == "site":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
        # Compiling every module in advance would double the wait, and the site imports few of them.
        wanted = ["--no-compile", *project["optional-dependencies"]["site"]]
    elif (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
        sys.exit(INTEL_MAC)
    else:
        wanted = ["--editable", ".[dev]"]
    subprocess.run([sys.executable, "-m", "pip", "install", *wanted], cwd=ROOT, check=True)


def main(part: str) -> None:
    if Path(sys.prefix).resolve() == VENV.resolve():
        install(part)
        return
    if not list(SCRIPTS.glob("pip*")):
        create()
    subprocess.run([str(SCRIPTS / "python"), "-m", "tools.environment", part], cwd=ROOT, check=True)


if __name__ == "__main__":
    if sys.argv[1:] not in (["site"], ["all"]):
        sys.exit("Usage: python3 -m tools.environment site|all")
    try:
        main(sys.argv[1])
    except subprocess.CalledProcessError as error:  # the command has said what went wrong
        sys.exit(error.returncode)
