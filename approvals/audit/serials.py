"""An event's serial is in its hashed text, so it is drawn before the event is written.

Events are replayed in the order of their serials. One must therefore be drawn after the locks that
put its transaction in order, and whatever takes a lock forgets those that were drawn before.
"""

from approvals.models.trips import execute, open_trips, queue

# Not by a count, since PostgreSQL would plan that anew each time.
_DRAW = "SELECT nextval('approvals_event_id_seq')"


def expect_events(count: int) -> None:
    """Draw that many on the next trip, so that recording them takes no trip of its own."""
    if count and (trips := open_trips()):
        serials = trips.serials = []
        for _ in range(count):
            queue(_DRAW, then=lambda rows: serials.append(rows[0][0]))


def forget_serials() -> None:
    if trips := open_trips():
        trips.serials = []


def next_serial() -> int:
    if (trips := open_trips()) and trips.serials:
        return trips.serials.pop(0)
    # Any that are still on their way are lower than this one.
    forget_serials()
    return int(execute(_DRAW)[0][0])
