"""A back office that speaks the HTTP connector's protocol. Copy it to connect your own system.

`server` checks signatures and routes the steps, `ledger` is the database, and the other modules
are the tools. It imports nothing from Secondkey.
"""
