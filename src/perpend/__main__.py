"""`python -m perpend` runs the command line."""

from perpend.cli.app import main

if __name__ == "__main__":
    main()
