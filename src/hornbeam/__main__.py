"""`python -m hornbeam` runs the command."""

from hornbeam.cli.app import main

if __name__ == "__main__":
    main()
