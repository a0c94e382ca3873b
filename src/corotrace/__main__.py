"""`python -m corotrace` is the `corotrace` command."""

from corotrace.cli import main

main()
