import pytest

from approvals.config.loading import ConfigError, load

HOOK = 'version = 1\n[webhooks.ledger]\nsecret_env = "HOOK_SECRET"\n'
URL = 'url = "https://ledger.example.com/hooks"\n'


@pytest.mark.parametrize(
    ("table", "key", "fix"),
    [
        ('url = "ledger.example.com"', "url", "https://"),
        ('url = "file:///tmp/hooks"', "url", "https://"),
        ('url = "https://me:pass@ledger.example.com"', "url", "user name or password"),
        (URL + 'events = ["paid"]', "events", "succeeded"),
        (URL + "agents = []", "agents", "at least 1"),
        (URL + 'timeout = "5m"', "timeout", "60s"),
        (URL + 'secret = "whsec_abc"', "secret", "secret_env"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(table, key, fix):
    with pytest.raises(ConfigError) as error:
        load(HOOK + table)
    [problem] = error.value.problems
    assert f"webhooks.ledger.{key}" in problem
    assert fix in problem


def test_a_table_as_people_type_it_loads_like_a_clean_one():
    typed = 'url = " HTTPS://Ledger.example.com/hooks "\nevents = "Action.Failed"\nagents = " Bot"'
    clean = URL + 'events = ["failed"]\nagents = ["bot"]'
    assert load(HOOK + typed).webhooks == load(HOOK + clean).webhooks


def test_each_receiver_names_the_variables_it_needs():
    more = 'previous_secret_env = "OLD"\n[notifications.chat]\nurl_env = "CHAT_URL"'
    config = load(HOOK + URL + more)
    assert config.webhooks["ledger"].secret_names == ["HOOK_SECRET", "OLD"]
    assert config.notifications["chat"].secret_names == ["CHAT_URL"]
