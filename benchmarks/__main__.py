"""Run every benchmark, or those named: `python -m benchmarks [NAME...] [--full] [--list]`.

The name `speed` stands for those that time every feature through every interface.
"""

import argparse
import ast
import os
import platform
import subprocess
import sys
import time
from pathlib import Path

FOLDER = Path(__file__).parent
# Every feature through the command line, the API and the web page.
SPEED = ("commands", "web")


def benchmarks() -> dict[str, str]:
    """The first line of each module here that has a `main`, by the module's name."""
    trees = {path.stem: ast.parse(path.read_bytes()) for path in sorted(FOLDER.glob("[a-z]*.py"))}
    return {
        name: (ast.get_docstring(tree) or "").partition("\n")[0]
        for name, tree in trees.items()
        if any(isinstance(node, ast.FunctionDef) and node.name == "main" for node in tree.body)
    }


def main() -> None:
    known = benchmarks()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--full", action="store_true", help="take the long form of those that have one")
    parser.add_argument("--list", action="store_true", help="say what each one measures")
    arguments = parser.parse_args()
    names = [each for name in arguments.names for each in (SPEED if name == "speed" else [name])]
    if unknown := [name for name in names if name not in known]:
        parser.error(f"no benchmark {unknown[0]}; choose from {', '.join(known)}")
    if arguments.list:
        print("\n".join(f"{name:<18}{about}" for name, about in known.items()))
        return

    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    failed = []
    # Each has a process of its own, so that none inherits another's imports, threads or memory.
    for name in names or known:
        print(f"\n## {name}: {known[name]}\n", flush=True)
        full = arguments.full and "--full" in (FOLDER / f"{name}.py").read_text(encoding="utf-8")
        started = time.perf_counter()
        if subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *["--full"] * full], cwd=FOLDER.parent):
            failed.append(name)
        print(f"({time.perf_counter() - started:.0f} s)")
    if failed:
        sys.exit(f"These did not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main()
