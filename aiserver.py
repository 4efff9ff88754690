"""`python aiserver.py` is the `talewright` command, under the name that KoboldAI's users know."""

from talewright.cli import main

if __name__ == "__main__":
    main()
