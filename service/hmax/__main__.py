"""`python -m hmax`."""

from hmax.cli.app import main

main()
