"""`python -m structkit.cli`, which is also how torchrun starts structkit."""

from structkit.cli._main import main

main()
