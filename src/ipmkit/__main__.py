"""``python -m ipmkit`` runs the command line."""

from ipmkit.cli.main import main

if __name__ == "__main__":
    main()
