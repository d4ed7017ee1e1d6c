from django import template
from django.conf import settings

register = template.Library()


@register.simple_tag
def environment_name() -> str:
    """A tag and not a context processor, since error pages are made without a request."""
    return settings.ENVIRONMENT
