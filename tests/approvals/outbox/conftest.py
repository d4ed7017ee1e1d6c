import pytest

from tests.approvals.outbox.listeners import SECRET, Mailbox, listening


@pytest.fixture
def listener(monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    with listening() as listener:
        yield listener


@pytest.fixture
def mailbox(monkeypatch):
    mailbox = Mailbox()
    mailbox.start()
    monkeypatch.setenv(
        "MAIL_URL",
        f"mailto://127.0.0.1:{mailbox.port}?from=secondkey@example.com&to=ops@example.com",
    )
    yield mailbox
    mailbox.stop()
