"""One line for each record, as JSON or for a terminal, with card numbers and secrets masked."""

import logging
import sys
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

from approvals.values.redaction import redact_text


def formatter(style: str) -> logging.Formatter:
    for_people = style == "text" or (style == "auto" and sys.stderr.isatty())
    renderer: Processor = (
        structlog.dev.ConsoleRenderer(
            colors=False, exception_formatter=structlog.dev.plain_traceback
        )
        if for_people
        else structlog.processors.JSONRenderer()
    )
    return structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            structlog.contextvars.merge_contextvars,
            structlog.stdlib.ExtraAdder(),
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
        ],
        processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, _redact, renderer],
    )


def _redact(logger: Any, method: str, event: EventDict) -> EventDict:
    # Django attaches the request, whose text includes the query string; Celery a task's arguments.
    return {
        key: value if isinstance(value, bool | float | None) else _redacted(value)
        for key, value in event.items()
        if key not in ("request", "data", "color_message")
    }


def _redacted(value: object) -> object:
    text = redact_text(str(value))
    return value if isinstance(value, int) and text == str(value) else text
