"""The real server lets slurmdbd's user into its database, and nowhere else."""

PASSWORD = "$(cat /srv/shared/secrets/database_password)"


def query(host, sql, password=PASSWORD):
    return host.run(f'MYSQL_PWD={password} mariadb --user=slurm --skip-column-names --execute="{sql}"')


def test_user_writes_to_its_own_database_only(host):
    result = query(host, "use slurm_acct_db; create table t (n int); insert t values (7); select n from t")
    assert result.stdout == "7\n", result.stderr
    assert "denied" in query(host, "select * from mysql.user").stderr


def test_wrong_password_is_refused(host):
    assert "Access denied" in query(host, "select 1", "wrong").stderr


def test_server_runs_with_the_settings_that_slurmdbd_needs(host):
    shown = query(host, "select @@innodb_buffer_pool_size, @@innodb_lock_wait_timeout").stdout
    assert shown.split() == [str(512 * 2**20), "900"]
