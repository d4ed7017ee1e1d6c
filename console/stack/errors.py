class StackError(Exception):
    """Secondkey cannot start. The message tells the operator why, and needs no traceback."""
