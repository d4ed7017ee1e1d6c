import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import psutil
import psycopg
import pytest

from console.stack.errors import StackError
from console.stack.folder import DataFolder
from console.stack.servers import Postgres, Redis
from tests.harness import isolation
from tests.harness.commands import eventually


def query(folder, sql):
    with psycopg.connect(folder.database_url, autocommit=True) as database:
        cursor = database.execute(sql)
        return cursor.fetchall() if cursor.description else None


def test_the_servers_listen_only_on_sockets_in_a_private_folder(
    postgres_server, redis_server, data_folder
):
    for server in (postgres_server, redis_server):
        process = psutil.Process(server.pid)
        assert process.net_connections("inet") == []
        assert process.uids().effective != 0
    assert stat.S_IMODE(data_folder.sockets.stat().st_mode) == 0o700


def test_a_server_runs_until_its_last_user_leaves(new_folder):
    first, second = Redis(new_folder).in_use(), Redis(new_folder).in_use()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert Redis(new_folder).answers()
    assert not Redis(new_folder).answers()


def test_users_that_arrive_together_share_one_server(new_folder):
    def start(_):
        Redis(new_folder).start()
        return Redis(new_folder).pid

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(start, range(4)))) == 1


def test_data_in_a_long_odd_and_closed_path_survives_a_killed_server(tmp_path):
    closed = tmp_path / "closed"
    closed.mkdir(mode=0o700)
    folder = DataFolder(closed / ("it's 100% é " * 12).strip())
    server = Postgres(folder, durable=False)
    try:
        with server.in_use():
            query(folder, "CREATE TABLE kept AS SELECT upper('é') AS letter")
            assert not server.revive()
            psutil.Process(server.pid).send_signal(signal.SIGKILL)
            eventually(server.revive)
            assert query(folder, "SELECT letter FROM kept") == [("É",)]
    finally:
        isolation.remove(folder)
    assert stat.S_IMODE(closed.stat().st_mode) == 0o700


def test_a_server_that_cannot_start_says_why(new_folder):
    (new_folder.path / "postgres").mkdir(mode=0o700, parents=True)
    with pytest.raises(StackError, match=r"(?s)did not start.*postgresql\.conf"):
        Postgres(new_folder).start()


def test_secrets_are_generated_once_and_only_the_owner_reads_them(new_folder, monkeypatch):
    monkeypatch.setenv("SECONDKEY_SECRET_KEY", "from the environment")
    new_folder.generate_secrets()
    key = new_folder.secret("SECONDKEY_SIGNING_KEY")
    new_folder.generate_secrets()
    assert new_folder.secret("SECONDKEY_SIGNING_KEY") == key != ""
    assert stat.S_IMODE((new_folder.path / "signing-key").stat().st_mode) == 0o600
    assert new_folder.secret("SECONDKEY_SECRET_KEY") == "from the environment"
    assert not (new_folder.path / "secret-key").exists()


def test_a_file_in_place_of_the_data_folder_gets_a_plain_message(new_folder):
    new_folder.path.touch()
    with pytest.raises(StackError, match="Set SECONDKEY_DATA_DIR"):
        new_folder.generate_secrets()
