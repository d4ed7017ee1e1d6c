"""Command-line options that several commands take."""

from typing import Annotated

from typer import Option

Host = Annotated[str, Option(help="The address to listen on; 0.0.0.0 for every interface.")]
Port = Annotated[int, Option(min=0, max=65535, help="The port to listen on; 0 for any free one.")]
