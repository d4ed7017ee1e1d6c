"""Which providers fail to answer. Only failures are written down, so a good call costs nothing."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import Error
from django.db.models.functions import Now

from approvals.connectors.protocol import CannotList, Refused, Unavailable
from approvals.models.processes import ProviderFailure
from approvals.values.redaction import excerpt, redact_text

logger = logging.getLogger(__name__)

KEPT_FOR = timedelta(hours=24)
MAX_PROBLEM_CHARACTERS = 400

# By connector, the id of this process's last failure, until an answer follows it.
_unanswered: dict[str, int] = {}


@contextmanager
def watched(connector: str) -> Iterator[None]:
    """Note a call that gets no usable answer, and the first one after it that does."""
    try:
        with noting_failure(connector):
            yield
    except (Refused, CannotList):
        # "No" is an answer.
        _note_answer(connector)
        raise
    _note_answer(connector)


@contextmanager
def noting_failure(connector: str) -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        if not isinstance(error, CannotList):
            _note_failure(connector, str(error))
        raise


def forget_old_failures() -> None:
    ProviderFailure.objects.filter(at__lt=Now() - KEPT_FOR).delete()


def _note_failure(connector: str, problem: str) -> None:
    problem = redact_text(excerpt(problem, MAX_PROBLEM_CHARACTERS))
    with _best_effort():
        failure = ProviderFailure.objects.create(connector=connector, at=Now(), problem=problem)
        _unanswered[connector] = failure.pk


def _note_answer(connector: str) -> None:
    if last := _unanswered.pop(connector, None):
        with _best_effort():
            ProviderFailure.objects.filter(id=last).update(answered_at=Now())


@contextmanager
def _best_effort() -> Iterator[None]:
    """The caller must get the provider's answer, which may be that money has moved."""
    try:
        yield
    except Error as error:
        logger.warning("Could not note how a provider is doing: %s", error)
