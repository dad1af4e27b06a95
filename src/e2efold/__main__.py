"""`python -m e2efold`, for a Python whose scripts are not on the path."""

from e2efold.cli import main

if __name__ == "__main__":
    main()
