"""`python -m bearingflow.cli`: the command of a copy that is not installed, such as an archive's."""

from bearingflow.cli import main

main()
