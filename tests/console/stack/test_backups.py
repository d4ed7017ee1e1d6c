import json
import stat

import httpx
import psycopg
import pytest
from django.conf import settings

from approvals.audit.sealing import latest_checkpoint, seal
from console.stack import archive, backups
from console.stack.errors import StackError
from console.stack.servers import Postgres
from tests.harness.commands import Running, eventually, run

REFUND = {"amount": 2550, "currency": "USD", "reason": "requested_by_customer"}
APPROVE_ALL = """
from approvals.lifecycle.deciding.approving import approve
from approvals.models import Action, User
for action in Action.objects.filter(state="pending"):
    approve(action.id, by=User.objects.get(username="analyst"), digest=action.digest, reason="Yes.")
"""


@pytest.fixture
def backup(world, tmp_path):
    backups.back_up(tmp_path / "backup.zip", with_keys=True)
    return tmp_path / "backup.zip"


def rows(folder, sql):
    with psycopg.connect(folder.database_url) as database:
        return database.execute(sql).fetchall()


def test_a_restored_install_pays_nothing_twice_even_when_agents_retry(
    world, secondkey, new_install, new_folder, tmp_path
):
    payments = {
        name: world.payment(amount)
        for name, amount in {
            "paid-before": 10000,
            "approved-before": 10000,
            "pending-before": 10000,
            "staged-after": 10000,
            "staged-after-in-full": 2550,
            "never-paid": 10000,
        }.items()
    }
    actions = {
        name: world.refund(payments[name], key=name) for name in payments if "after" not in name
    }
    world.run(world.approve(actions["paid-before"]))
    world.approve(actions["approved-before"])
    world.approve(actions["never-paid"])
    seal()
    file, last_in_backup = tmp_path / "backup.zip", latest_checkpoint()
    assert secondkey("backup", file).returncode == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    world.run(actions["approved-before"])
    world.run(world.approve(actions["pending-before"]))
    for name in ("staged-after", "staged-after-in-full"):
        actions[name] = world.paid_refund(payments[name], key=name)
    seal()
    (tmp_path / "checkpoint").write_text(latest_checkpoint().note)
    assert len(world.office.refunds) == world.office.executions == 5
    world.office.forget_keys()  # so that only Secondkey stands in the way of a second refund

    with Postgres(new_folder, durable=False).in_use():
        restored = run("restore", file, "--checkpoint", tmp_path / "checkpoint", env=new_install)
        assert restored.returncode == 0, restored.stderr
        assert "office: " in restored.stdout
        [(started,)] = rows(
            new_folder, "SELECT canonical FROM approvals_event WHERE type = 'audit.log_started'"
        )
        cited = json.loads(started)["detail"]
        assert cited["previous"].split("\n")[0] == last_in_backup.note.split("\n")[0]
        assert cited["outside_checkpoint"] == latest_checkpoint().note
        assert cited["events_lost"] > 0

        with Running("up", "--port", 0, env=new_install, log=tmp_path / "log") as up:
            up.wait_for("Serving the actions").wait_for("Ctrl-C")
            agent = httpx.Client(
                base_url=f"{new_folder.read('address')}/api/v1",
                headers={"Authorization": f"Bearer {world.key}"},
                timeout=60,
            )
            for name, payment in payments.items():
                retried = agent.post(
                    "/actions",
                    headers={"Idempotency-Key": name},
                    json={
                        "tool": "refund_payment",
                        "arguments": {"transaction_id": payment, **REFUND},
                        "case": {"summary": "The parcel arrived broken."},
                    },
                )
                assert retried.json().get("id") == actions[name].id, (name, retried.text)
            approving = run("shell", "--command", APPROVE_ALL, env=new_install)
            assert approving.returncode == 0, approving.stderr
            assert world.office.executions == 5  # still paused

            assert run("resume", env=new_install).returncode == 0
            eventually(lambda: all(item["done"] for item in agent.get("/actions").json()["items"]))
            assert [i["state"] for i in agent.get("/actions").json()["items"]] == ["succeeded"] * 6

        assert world.office.executions == 6
        assert sorted(r["payment"] for r in world.office.refunds) == sorted(payments.values())
        check = "from approvals.audit.live import verify_log; print(verify_log().intact)"
        assert run("shell", "-v0", "--command", check, env=new_install).stdout == "True\n"


def test_a_restore_overwrites_nothing(backup):
    with pytest.raises(StackError, match="This database is in use"):
        backups.restore(backup, outside_checkpoint="")


def test_a_restore_under_another_secret_key_is_refused_and_blocks_the_rest_until_it_is_redone(
    world, new_install, new_folder, tmp_path
):
    file = tmp_path / "backup.zip"
    backups.back_up(file, with_keys=False)
    assert settings.SECRET_KEY.encode() not in file.read_bytes()
    keys = {"SECONDKEY_SECRET_KEY": settings.SECRET_KEY}
    with Postgres(new_folder, durable=False).in_use():
        assert "could be paid a second time" in run("restore", file, env=new_install).stderr
        assert "A restore did not finish" in run("scheduler", env=new_install).stderr
        assert run("restore", file, env=new_install | keys).returncode == 0
        assert rows(new_folder, "SELECT scope FROM approvals_pause") == [("all",)]


def test_a_database_restored_by_other_means_is_paused_and_gets_a_new_log(world, secondkey):
    seal()
    assert secondkey("restore", "--already-loaded").returncode == 0
    assert latest_checkpoint().log == 2
    assert world.paid_refund().state == "approved"


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:9000] + b"?" * 9 + b[9009:], lambda b: b""]
)
def test_a_damaged_backup_is_refused(backup, damage):
    backup.write_bytes(damage(backup.read_bytes()))
    with pytest.raises(StackError, match="is damaged"), archive.opened(backup):
        pass


def test_a_backup_that_cannot_be_written_says_why(world, tmp_path):
    with pytest.raises(StackError, match=r"Cannot write .* No such file"):
        backups.back_up(tmp_path / "missing" / "backup.zip", with_keys=True)
