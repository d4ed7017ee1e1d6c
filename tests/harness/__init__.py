"""What the tests run on. pytest imports this first, before any of the product."""

import os
import sys

# Without cached bytecode, this process and each that it starts spend seconds compiling imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
