"""How Secondkey talks to providers. Plain values go in and come out; nothing here knows Django."""
