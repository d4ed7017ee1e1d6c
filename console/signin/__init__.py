"""Who is at the keyboard: django-allauth, and what Secondkey asks on top of it."""
