"""Every route, without each thing that it needs, and with just those."""

import json
from pathlib import Path

import pytest
from shops import API, MANAGED, UNITY, parquet_of, send

DESCRIPTION = Path(__file__).resolve().parents[2] / "src/server/web/openapi.json"
OPERATIONS = {
    operation["operationId"]: (method.upper(), path, operation["x-needs"])
    for path, operations in json.loads(DESCRIPTION.read_text())["paths"].items()
    for method, operation in operations.items()
}
PRIVILEGES = {"USE CATALOG", "CREATE SCHEMA", "USE SCHEMA", "CREATE TABLE", "SELECT", "MODIFY"}

OPEN = None
TOKEN = ()
ADMIN = ("ADMIN",)
CATALOG = ("USE CATALOG",)
SCHEMA = (*CATALOG, "USE SCHEMA")
CREATE = (*SCHEMA, "CREATE TABLE")
READ = (*SCHEMA, "SELECT")
WRITE = (*READ, "MODIFY")
OWN = (*SCHEMA, "OWN TABLE t")
VIEW = {
    "query": "SELECT 1 AS n",
    "schema": "default",
    "columns": [],
    "selected": [],
    "schemaString": '{"type":"struct","fields":[]}',
}
ON_TABLE = {"type": "table", "name": "$s.t", "principal": "users"}
ON_SCHEMA = {"type": "schema", "name": "$s", "principal": "$other"}
COMMIT = "_delta_log/00000000000000000000.json"


def writing(world):
    add = world.shop.upload(world.id, parquet_of(id=[7]))
    return {"tables": [world.user.offer(world.id, {"add": add})]}


def redefining(world):
    [metadata] = world.shop.actions_of("t", 0, "metaData")
    return {"tables": [world.user.offer(world.id, {"metaData": metadata | {"description": "x"}})]}


def relying(world):
    mine = f"CREATE TABLE mine (id INT) {MANAGED}; ALTER TABLE mine OWNER TO {world.user.name}"
    world.shop.sql(mine)
    offer = world.user.offer(world.shop.id_of("mine"))
    return {"tables": [offer, {"id": world.id, "read_version": 1}]}


# The operation, what it needs, the request's target, and its body.
CASES = [
    ("getPage", OPEN, "/"),
    ("getPageFile", OPEN, "/web/app.js"),
    ("getDescription", OPEN, "/openapi.json"),
    ("getHealth", OPEN, "/health"),
    ("getMe", TOKEN, "$api/me"),
    ("getReport", TOKEN, "$api/reports/tables"),
    ("getLakeVersion", CATALOG, "$api/version"),
    ("getAudit", CATALOG, "$api/audit"),
    ("getName", READ, "$api/names/$s.t"),
    ("getName", READ, "$api/names/$s.v"),
    ("rename", (*OWN, "CREATE TABLE"), "$api/names/$s.t/rename", {"to": "$s.u"}),
    ("putView", CREATE, "$api/views/$s.w", {"view": VIEW}),
    ("putView", (*SCHEMA, "OWN VIEW v"), "$api/views/$s.v", {"view": VIEW, "replace": True}),
    ("deleteView", (*SCHEMA, "OWN VIEW v"), "$api/views/$s.v"),
    ("getSchema", SCHEMA, "$api/schemas/$s"),
    ("putSchema", (*CATALOG, "CREATE SCHEMA"), "$api/schemas/$s-2", {}),
    ("putSchema", ADMIN, "$api/schemas/$s-2", {"location": "$folder/new"}),
    ("putLocation", ADMIN, "$api/location", {"schema": "$s", "location": "$folder/new"}),
    ("drop", OWN, "$api/drops", lambda world: {"tables": [world.id], "purge": True}),
    (
        "drop",
        (*CATALOG, "OWN SCHEMA $s"),
        "$api/drops",
        lambda world: {"tables": [world.id], "schema": "$s", "views": True},
    ),
    ("getTarget", READ, "$api/targets", {"name": "$s.t"}),
    ("getTarget", CREATE, "$api/targets", {"name": "$s.u"}),
    ("getTarget", ADMIN, "$api/targets", {"name": "$s.u", "location": "$folder/new"}),
    ("registerTable", ADMIN, "$api/tables", {"name": "$s.u", "location": "$folder/plain"}),
    ("registerFolder", ADMIN, "$api/registrations", {"location": "$folder", "schema": "$s"}),
    ("putUser", ADMIN, "$api/users/$s-user"),
    ("deleteUser", ADMIN, "$api/users/$other"),
    ("putGroup", ADMIN, "$api/groups/$s-2"),
    ("deleteGroup", ADMIN, "$api/groups/$s"),
    ("putMember", ADMIN, "$api/groups/$s/members/$other"),
    ("deleteMember", ADMIN, "$api/groups/$s/members/$other"),
    ("createToken", ADMIN, "$api/tokens", lambda world: {"user": world.user.name}),
    ("revokeToken", ADMIN, "$api/tokens/revoke", lambda world: {"id": world.token_id("$other")}),
    ("revokeToken", TOKEN, "$api/tokens/revoke", lambda world: {"id": world.token_id("$user")}),
    ("changeGrants", OWN, "$api/grants", ON_TABLE | {"add": ["SELECT"]}),
    ("changeGrants", (*CATALOG, "OWN SCHEMA $s"), "$api/grants", ON_SCHEMA | {"add": ["SELECT"]}),
    ("changeGrants", ADMIN, "$api/grants", ON_SCHEMA | {"type": "catalog", "add": ["SELECT"]}),
    ("putOwner", OWN, "$api/owner", ON_TABLE),
    ("listLog", READ, "$table/log"),
    ("readFile", READ, f"$table/file?path={COMMIT}"),
    ("uploadFile", WRITE, "$table/file?path=new.parquet", b"rows"),
    ("getFileInfo", READ, f"$table/file-info?path={COMMIT}"),
    ("listFiles", READ, "$table/files?deep=true"),
    ("commit", WRITE, "$api/commits", writing),
    ("commit", READ, "$api/commits", relying),
    ("commit", OWN, "$api/commits", redefining),
    ("refresh", READ, "$table/refresh"),
    ("checkLog", READ, "$table/log-check"),
    ("checkKeys", READ, "$table/key-check"),
    ("checkpoint", WRITE, "$table/checkpoint"),
    ("writeManifests", WRITE, "$table/manifests"),
    ("compactLog", OWN, "$table/log-compaction", {"first": 0, "last": 1}),
    ("cleanLog", OWN, "$table/log-cleanup"),
    ("rebuildLog", OWN, "$table/log-rebuild"),
    ("rebuildLog", ADMIN, "$table/log-rebuild", {"adopt_newer": True}),
    ("vacuum", OWN, "$table/vacuum", {"dry_run": False}),
    ("getOverview", READ, "$table/overview"),
    ("getTimeline", READ, "$table/timeline"),
    ("getPreview", READ, "$table/preview"),
    ("getExpiredFiles", READ, "$table/expired-files"),
    ("unityGetSummary", TOKEN, "$unity/metastore_summary"),
    ("unityListCatalogs", TOKEN, "$unity/catalogs"),
    ("unityGetCatalog", CATALOG, "$unity/catalogs/lake"),
    ("unityListSchemas", CATALOG, "$unity/schemas?catalog_name=lake"),
    (
        "unityCreateSchema",
        (*CATALOG, "CREATE SCHEMA"),
        "$unity/schemas",
        {"catalog_name": "lake", "name": "$s-2"},
    ),
    (
        "unityCreateSchema",
        ADMIN,
        "$unity/schemas",
        {"catalog_name": "lake", "name": "$s-2", "storage_root": "$folder/new"},
    ),
    ("unityGetSchema", SCHEMA, "$unity/schemas/lake.$s"),
    ("unityListTables", SCHEMA, "$unity/tables?catalog_name=lake&schema_name=$s"),
    ("unityGetTable", READ, "$unity/tables/lake.$s.t"),
    (
        "unityGetCredentials",
        READ,
        "$unity/temporary-table-credentials",
        {"table_id": "table:$id", "operation": "READ"},
    ),
    ("unityGetPermissions", CATALOG, "$unity/permissions/table/lake.$s.t"),
    (
        "unityUpdatePermissions",
        OWN,
        "$unity/permissions/table/lake.$s.t",
        {"changes": [{"principal": "users", "add": ["SELECT"], "remove": []}]},
    ),
]


class World:
    def __init__(self, shop, folder):
        self.shop, self.user = shop, shop.bare_user()
        shop.sql(
            f"""CREATE TABLE t (id BIGINT) {MANAGED}; INSERT INTO t VALUES (1);
            CREATE TABLE delta.`{folder}/plain` (id INT); CREATE GROUP {shop.schema}"""
        )
        assert shop.send("PUT", f"/views/{shop.schema}.v", {"view": VIEW}).status == 200
        self.id = shop.id_of("t")
        self.words = {
            "$table": f"{API}/tables/{self.id}",
            "$api": API,
            "$unity": UNITY,
            "$id": str(self.id),
            "$folder": str(folder),
            "$other": shop.bare_user().name,
            "$user": self.user.name,
            "$s": shop.schema,
        }

    def filled(self, text):
        for word, value in self.words.items():
            text = text.replace(word, value)
        return text

    def token_id(self, user):
        rows = self.shop.send("GET", "/reports/tokens")["rows"]
        return next(row["token_id"] for row in rows if row["user_name"] == self.filled(user))

    def give_only(self, things):
        name = self.user.name
        statements = [f"REVOKE ALL ON CATALOG FROM {name}", f"ALTER GROUP admins DROP USER {name}"]
        for owned in ("TABLE t", "VIEW v", "SCHEMA $s"):
            statements.append(
                f"ALTER {owned} OWNER TO {name if f'OWN {owned}' in things else 'admin'}"
            )
        statements += [f"GRANT {each} ON CATALOG TO {name}" for each in PRIVILEGES & set(things)]
        if "ADMIN" in things:
            statements.append(f"ALTER GROUP admins ADD USER {name}")
        self.shop.sql(self.filled("; ".join(statements)))


def test_every_route_has_a_rule_and_a_case(shop):
    """The server does not start with a route that its description lacks."""
    assert send(shop.server, "GET", "/openapi.json").body == DESCRIPTION.read_bytes()
    assert {case[0] for case in CASES} == set(OPERATIONS)
    open_routes = {name for name, (_, _, needs) in OPERATIONS.items() if needs == "nothing"}
    assert open_routes == {case[0] for case in CASES if case[1] is OPEN}


@pytest.mark.parametrize("case", CASES, ids=[case[0] for case in CASES])
def test_a_route_needs_just_what_it_says(shop, tmp_path, case):
    operation, needs, target, body = (*case, None)[:4]
    method = OPERATIONS[operation][0]
    if needs is OPEN:
        assert send(shop.server, method, target).status == 200
        return
    world = World(shop, tmp_path)
    body = body(world) if callable(body) else body
    body = world.filled(json.dumps(body)) if isinstance(body, dict) else body

    def status_with(token, **more):
        return send(shop.server, method, world.filled(target), token, body, **more).status

    def assert_refused(token, status, **more):
        before = shop.lake_version(), sorted(shop.folder_of("t").rglob("*"))
        assert status_with(token, **more) == status
        assert (shop.lake_version(), sorted(shop.folder_of("t").rglob("*"))) == before

    [(token_id, revoked)] = shop.sql("CREATE TOKEN FOR admin")
    shop.sql(f"DROP TOKEN '{token_id}'")
    assert_refused(None, 401)
    # Each from an address of its own, since one may send only so many wrong tokens.
    assert_refused(revoked, 401, source=f"127.0.1.{CASES.index(case) + 1}")
    for missing in needs:
        all_else = PRIVILEGES | set(needs)
        if missing == "ADMIN":
            all_else |= {"OWN SCHEMA $s", "OWN TABLE t"}
        world.give_only(all_else - {missing})
        assert_refused(world.user.token, 403)
    world.give_only(needs)
    assert status_with(world.user.token) == 200


def test_what_is_no_route_is_refused(shop):
    assert send(shop.server, "GET", f"{API}/nothing", shop.token).status == 404
    assert send(shop.server, "DELETE", f"{API}/tables/1/file?path=a", shop.token).status == 405
    for target in ("/web/../serve.cc", "/web/..%2Fserve.cc", f"/{API}/me", f"{API}/./me"):
        assert send(shop.server, "GET", target, shop.token).status == 404


def test_a_bad_body_or_parameter_is_the_clients_fault(shop, tmp_path):
    world = World(shop, tmp_path)
    for operation, needs, target, *body in CASES:
        if needs is OPEN or not body or operation == "uploadFile":
            continue
        fields = body[0] if isinstance(body[0], dict) else ["tables"]
        wrong = [json.dumps(dict.fromkeys(fields, value)) for value in ([[1]], {"a": 1})]
        for text in ("{", "[]", '{"a":1,"a":2}', '{"a":' + "[" * 10**5, *(wrong if fields else ())):
            answer = send(
                shop.server, OPERATIONS[operation][0], world.filled(target), shop.token, text
            )
            assert answer.status == 400, (operation, text[:50], answer.body)
    for query in ("first=x", "first=1&first=2", "id=0", "first=99999999999999999999"):
        assert (
            send(shop.server, "GET", world.filled(f"$table/log?{query}"), shop.token).status == 400
        )
