#!/usr/bin/env python
"""The same program as the `secondkey` command."""

from console.cli import main

if __name__ == "__main__":
    main()
