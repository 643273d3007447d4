"""Install historybias into .venv beside this file, then run it.

python run.py test      run the tests; further arguments go to pytest
python run.py demo      anything else goes to the historybias command
"""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = Path(sysconfig.get_path("scripts", "venv", {"base": str(ENVIRONMENT)})) / "python"


def works(*arguments: str) -> bool:
    try:
        return subprocess.run([PYTHON, *arguments], capture_output=True, check=False).returncode == 0
    except OSError:
        return False


def install(target: str) -> None:
    if not works("-c", ""):
        # Linked as by `python -m venv`: a copy of uv's Python on macOS cannot find its own library.
        venv.create(ENVIRONMENT, clear=True, symlinks=os.name != "nt")
    if not works("-m", "pip", "--version"):
        subprocess.run([PYTHON, "-m", "ensurepip"], stdout=subprocess.DEVNULL, check=True)
    print(f"Installing into {ENVIRONMENT}", file=sys.stderr)
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--editable", target], cwd=ROOT, check=True)


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["test"]:
        install(".[test]")
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", *arguments[1:]], cwd=ROOT)
    install(".")
    return subprocess.call([PYTHON, "-m", "historybias", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
