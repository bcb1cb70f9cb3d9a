"""Users, groups, tokens and grants, in SQL."""

import time
from pathlib import Path

import pyarrow as pa
import pytest
from shops import MANAGED, Shop, send, tuples

from fluvial import Catalog, write_deltalake
from fluvial.exceptions import DeltaError


def refused(user, text, match):
    with pytest.raises(PermissionError, match=match):
        user.sql(text)


def test_nothing_is_allowed_until_it_is_granted(any_shop):
    shop, user = any_shop, any_shop.bare_user()
    shop.sql("CREATE TABLE t AS SELECT 1 AS id")
    for grant in ("USE CATALOG ON CATALOG", "USE SCHEMA", "SELECT ON t", "MODIFY ON TABLE t"):
        refused(user, "INSERT INTO t VALUES (2)", "lacks " + grant.split(" ON")[0])
        shop.grant(user, grant)
    user.sql("INSERT INTO t VALUES (2); DELETE FROM t WHERE id = 1; OPTIMIZE t")
    for text in (
        "ALTER TABLE t ADD COLUMN n INT",
        "VACUUM t",
        "DROP TABLE t",
        "GRANT ALL ON t TO users",
    ):
        refused(user, text, "only the owner")
    table = user.table("t")
    shop.sql(f"REVOKE SELECT ON t FROM {user.name}")
    with pytest.raises(PermissionError, match="lacks SELECT"):
        table.to_pyarrow_table()


def test_groups_and_schemas_pass_their_grants_on(any_shop):
    shop, user, group = any_shop, any_shop.user(), f"`{any_shop.schema}@example.com`"
    shop.sql(
        f"""CREATE GROUP {group}; GRANT SELECT ON SCHEMA {shop.schema} TO {group};
        ALTER GROUP {group} ADD USER {user.name}; CREATE TABLE later AS SELECT 1 AS id"""
    )
    assert user.sql("FROM later") == [(1,)]
    assert (group.strip("`"), "SELECT", "SCHEMA", shop.schema) in user.sql("SHOW GRANTS ON later")
    shop.sql(f"ALTER GROUP {group} DROP USER {user.name}")
    refused(user, "FROM later", "lacks SELECT")
    shop.sql("GRANT SELECT ON later TO users")
    assert user.sql("FROM later") == [(1,)]


def test_grants_follow_a_rename_and_end_with_a_drop(any_shop):
    shop, owner, reader = any_shop, any_shop.user("CREATE TABLE"), any_shop.user()
    owner.sql(
        f"""CREATE TABLE t {MANAGED} AS SELECT 1 AS id; CREATE VIEW v AS FROM t;
        GRANT SELECT ON VIEW v TO {reader.name}"""
    )
    refused(reader, "FROM v", f"lacks SELECT on the table '{shop.schema}.t'")
    owner.sql(
        f"""GRANT SELECT ON t TO {reader.name}; ALTER TABLE t RENAME TO u; ALTER VIEW v RENAME TO w;
        CREATE OR REPLACE VIEW w AS FROM u"""
    )
    assert reader.sql("FROM w") == [(1,)]
    then = shop.lake_version()
    owner.sql("DROP VIEW w; DROP TABLE u")
    shop.sql("CREATE TABLE u AS SELECT 2 AS id; CREATE VIEW w AS SELECT 3")
    for name in ("u", "w"):
        refused(reader, f"FROM {name}", "lacks SELECT")
        refused(owner, f"BEGIN VERSION AS OF {then}; FROM {name}", "has been dropped")
    assert shop.sql(f"BEGIN VERSION AS OF {then}; FROM u") == [(1,)]


def test_a_user_sees_only_what_it_may_read(any_shop):
    shop = any_shop
    shop.sql("CREATE TABLE seen (a INT); CREATE TABLE hidden (b INT); CREATE VIEW v AS FROM hidden")
    user, other = shop.user("SELECT ON seen"), shop.user("SELECT ON seen")
    for table in ("tables", "columns", "history"):
        assert user.sql(f"SELECT DISTINCT table_name FROM information_schema.{table}") == [
            ("seen",)
        ]
    assert user.sql("SHOW SCHEMAS") == [(shop.schema,)]
    assert user.sql("SELECT user_name FROM information_schema.tokens") == [(user.name,)]
    assert {row[0] for row in user.sql("SHOW GRANTS ON seen")} == {user.name, "admin"}
    assert other.name in {row[0] for row in shop.sql("SHOW GRANTS ON seen")}
    assert {event["table_name"] for event in user.send("GET", "/audit")["events"]} == {"seen"}


def test_only_an_administrator_chooses_locations(shop, tmp_path):
    owner = shop.user("CREATE SCHEMA ON CATALOG")
    shop.sql(f"ALTER SCHEMA {shop.schema} OWNER TO {owner.name}")
    for text in [
        f"CREATE TABLE t (id INT) LOCATION '{tmp_path}'",
        f"CREATE TABLE t LOCATION '{tmp_path}'",
        f"CREATE SCHEMA mine LOCATION '{tmp_path}'",
        f"ALTER SCHEMA {shop.schema} SET LOCATION '{tmp_path}'",
    ]:
        refused(owner, text, "only an administrator")
    shop.sql(f"CREATE TABLE t LOCATION '{tmp_path}/t' AS SELECT 1 AS id")
    assert shop.folder_of("t") == tmp_path / "t"
    owner.sql(f"DROP SCHEMA {shop.schema} CASCADE")


def test_a_token_ends_when_it_is_revoked_or_expires_or_its_user_goes(any_shop):
    shop, user = any_shop, any_shop.user()
    [(token_id, revoked)] = shop.sql(f"CREATE TOKEN FOR {user.name} COMMENT 'laptop'")
    [(_, brief)] = shop.sql(f"CREATE TOKEN FOR {user.name} EXPIRES IN 1 SECOND")
    catalog = shop.server.connect(revoked)
    assert (token_id, "laptop") in user.sql(
        "SELECT token_id, comment FROM information_schema.tokens"
    )
    user.sql(f"DROP TOKEN '{token_id}'")
    with pytest.raises(PermissionError, match="revoked"):
        catalog.sql("SHOW SCHEMAS")
    time.sleep(1)
    with pytest.raises(PermissionError, match="expired"):
        shop.server.connect(brief)
    shop.sql(f"DROP USER {user.name}; CREATE USER {user.name}")
    assert user.send("GET", "/me").status == 401
    assert shop.sql(f"SHOW GRANTS {user.name}") == []


def test_the_audit_trail_has_grants_and_refusals_and_no_token(own_server):
    shop = Shop(own_server)
    shop.sql("CREATE TABLE t (id INT)")
    user = shop.user("SELECT ON t")
    for _ in range(3):
        refused(user, "INSERT INTO t VALUES (1)", "lacks MODIFY")
    send(own_server, "GET", "/api/fluvial/v1/me", "flv_wrong")
    shop.sql(f"REVOKE ALL PRIVILEGES ON t FROM {user.name}")
    trail = shop.sql(
        """SELECT operation, coalesce(user_name, ''),
          coalesce(parameters['privileges'], parameters['reason'])
        FROM information_schema.history
        WHERE operation = 'REFUSED' OR parameters['principal'] IS NOT NULL AND table_name = 't'"""
    )
    assert [(operation, who, said[:10]) for operation, who, said in trail] == [
        ("GRANT", "admin", "SELECT"),
        ("REFUSED", "", "an unknown"),
        ("REFUSED", user.name, f"'{user.name}' lacks"[:10]),
        ("REVOKE", "admin", "SELECT"),
    ]
    stored = b"".join(file.read_bytes() for file in Path(own_server.catalog).parent.glob("*.*"))
    assert user.name.encode() in stored
    assert b"flv_" not in stored


def test_the_database_itself_takes_the_statements_and_a_backup_keeps_them(own_server, tmp_path):
    user = Shop(own_server).user()
    embedded = Catalog(own_server.catalog)
    [(_, token)] = tuples(embedded.sql("CREATE TOKEN FOR admin"))
    assert own_server.connect(token).sql("SHOW USERS")
    embedded.backup(tmp_path / "backup")
    restored = Catalog(tmp_path / "new.db")
    restored.restore(tmp_path / "backup")
    for text in ("SHOW USERS", "SHOW TOKENS", f"SHOW GRANTS {user.name}"):
        assert tuples(restored.sql(text)) == tuples(embedded.sql(text)) != []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("GRANT SELECT ON t TO nobody", "no user or group 'nobody'"),
        ("GRANT SELECT ON absent TO users", "no table or view"),
        ("GRANT USE CATALOG ON t TO users", "cannot be granted on a table"),
        ("GRANT INSERT ON t TO users", "Use MODIFY"),
        ("GRANT READ ON t TO users", "no privilege 'READ'"),
        ("CREATE USER admin", "already a user"),
        ("CREATE USER admins", "is a group"),
        ("CREATE USER `a/b`", "cannot name a user"),
        ("CREATE TOKEN FOR users", "is a group"),
        ("CREATE TOKEN FOR admin EXPIRES IN 0 DAYS", "from a second"),
        ("DROP GROUP admins", "cannot be dropped"),
        ("DROP TOKEN 'flv_secret'", "no token has that id"),
        ("ALTER GROUP admins DROP USER admin, nobody", "no user 'nobody'"),
        ("BEGIN; GRANT SELECT ON t TO users", "inside a transaction"),
    ],
)
def test_a_wrong_statement_changes_nothing(shop, text, message):
    shop.sql("CREATE TABLE t (id INT)")
    before = shop.lake_version()
    with pytest.raises((DeltaError, ValueError), match=message):
        shop.sql(text)
    assert shop.lake_version() == before


def test_a_user_sees_its_grant_on_a_table_that_it_cannot_read(shop):
    shop.sql("CREATE TABLE t (id INT)")
    user = shop.user("MODIFY ON t")
    assert (user.name, "MODIFY", "TABLE", f"{shop.schema}.t") in user.sql("SHOW GRANTS ON t")


def test_a_view_gets_none_of_its_readers_files(shop, tmp_path):
    notes = tmp_path / "notes.csv"
    notes.write_text("word\nprivate\n")
    shop.sql("CREATE TABLE t AS SELECT 1 AS id; CREATE VIEW honest AS FROM t, range(2)")
    author, name = shop.user("CREATE TABLE"), f"{shop.schema}.sly"
    record = shop.send("GET", f"/names/{shop.schema}.honest")["entry"]["view"] | {"selected": []}
    for query in (
        f"FROM read_text('{notes}')",
        f"FROM '{notes}'",
        f"FROM csv.`{notes}`",
        f"FROM query('FROM glob(''{tmp_path}/*'')')",
    ):
        with pytest.raises(PermissionError, match="opens no paths"):
            author.sql(f"CREATE OR REPLACE VIEW sly AS {query}")
        body = {"view": record | {"query": query}, "replace": query != f"FROM read_text('{notes}')"}
        assert author.send("PUT", f"/views/{name}", body).status == 200
        with pytest.raises(PermissionError, match="opens no paths"):
            shop.sql("CREATE TEMP VIEW mine AS FROM sly; FROM mine")
    both = f"SELECT count(*) FROM honest, csv.`{notes}`"
    assert shop.sql(both) == [(2,)]
    assert shop.sql(f"FROM honest; FROM read_csv('{notes}')") == [("private",)]


def test_a_name_that_was_never_created_opens_no_table_that_comes_to_lie_there(shop):
    shop.sql("CREATE TABLE t (id INT)")
    squatter, name = shop.user("CREATE TABLE"), f"{shop.schema}.payroll"
    staged = squatter.send("POST", "/targets", {"name": name})["id"]
    write_deltalake(shop.folder_of("t").with_name("payroll"), pa.table({"salary": [1]}))
    for route in ("log", "files"):
        assert "another engine" in squatter.send("GET", f"/tables/{staged}/{route}")["message"]
    assert squatter.sql("CREATE TABLE payroll AS SELECT 2 AS id; FROM payroll") == [(2,)]
