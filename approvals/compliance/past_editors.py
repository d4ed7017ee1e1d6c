"""Who edited a request on its way to an action, by the log's own chain of amendments."""

from approvals.models import Event


def editors_before(staged: Event) -> set[str]:
    """It does not take the event's list of editors on trust, since enforcement wrote that."""
    editors: set[str] = set()
    seen: set[str] = set()
    link: Event | None = staged
    while link and (earlier := link.detail.get("amends")) and earlier not in seen:
        seen.add(earlier)
        if link.detail.get("edited"):
            editors.add(link.actor)
        link = Event.objects.filter(action_id=earlier, type="action.staged").order_by("id").first()
    return editors
