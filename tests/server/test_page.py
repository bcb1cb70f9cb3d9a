"""The web page, in headless Chromium."""

import shutil
import subprocess
import sys

import pyarrow as pa
import pytest
from playwright.sync_api import expect, sync_playwright
from shops import MANAGED, Shop

from fluvial import CommitProperties, write_deltalake

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "<img src=x onerror=alert(1)>"
SCRIPT = "</td><script>alert(2)</script>"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "Install Chromium, as .ci/run does."
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser):
    """It may show no dialog, throw nothing, and ask no host but that of its first request."""
    faults, urls = [], []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: urls.append(request.url))
        yield page
    assert faults == []
    assert [url for url in urls if not url.startswith(urls[0].split("#")[0])] == []


def sign_in(page, user, table=None):
    page.goto(user.server.url + (f"/#/table/{user.schema}.{table}" if table else "/"))
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type(user.token + "\n")


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def test_names_and_values_stay_text(page, own_server):
    shop = Shop(own_server)
    write_deltalake(
        shop.catalog.target(f"{shop.schema}.{MARKUP}"),
        pa.table({MARKUP: [SCRIPT, None], "<b>": [[SCRIPT], []]}),
        description=SCRIPT,
        configuration={"delta.columnMapping.mode": "name", MARKUP: SCRIPT},
        commit_properties=CommitProperties(custom_metadata={"userMetadata": SCRIPT}),
    )
    shop.sql(
        f"""ALTER TABLE `{MARKUP}` ADD CONSTRAINT c CHECK (true OR `{MARKUP}` = '{SCRIPT}');
        CREATE VIEW v AS SELECT '{SCRIPT}' AS `{MARKUP}`"""
    )

    def assert_only_text(*texts):
        for text in texts:
            expect(page.locator("main")).to_contain_text(text)
        assert page.locator("main :is(img, script, b)").count() == 0

    sign_in(page, shop)
    assert_only_text(MARKUP, SCRIPT)
    page.get_by_role("link", name=MARKUP).click()
    expect(card(page, "Rows").get_by_role("columnheader")).to_have_text([MARKUP, "<b>"])
    expect(card(page, "Rows").get_by_role("cell")).to_have_text(
        [SCRIPT, f"[{SCRIPT}]", "NULL", "[]"]
    )
    for title in ("History", "Properties", "Keys and constraints"):
        expect(card(page, title)).to_contain_text(SCRIPT)
    assert_only_text(MARKUP)
    assert MARKUP in page.title()
    for route, text in [
        ("audit", "create view"),
        (f"table/{shop.schema}.v", "Query"),
        ("table/<b>", "no table"),
    ]:
        page.goto(f"{own_server.url}/#/{route}")
        assert_only_text(text, "<b>" if "<b>" in route else SCRIPT)


def test_a_table_shows_its_past_and_what_would_help(page, shop):
    shop.sql(
        f"""CREATE TABLE parent (id INT PRIMARY KEY) {MANAGED}; INSERT INTO parent VALUES (1);
        CREATE TABLE t (id INT REFERENCES parent, n INT) {MANAGED};
        ALTER TABLE t SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = '0 seconds');
        {"".join(f"INSERT INTO t VALUES (1, {n});" for n in range(105))}
        DELETE FROM t WHERE n = 0"""
    )
    reader = shop.user("SELECT")
    sign_in(page, reader, "t")
    expect(page.get_by_text("would join 104 small files into about 1")).to_be_visible()
    expect(page.get_by_text("in 1 file that no kept version needs")).to_be_visible()
    expect(card(page, "File sizes").get_by_role("img", name="< 64 KiB: 104 files")).to_be_visible()
    expect(card(page, "Grants")).to_contain_text(reader.name)
    expect(card(page, "Keys and constraints").get_by_role("link")).to_have_text(
        f"{shop.schema}.parent"
    )
    expect(card(page, "History").get_by_role("listitem")).to_have_count(100)
    page.get_by_role("button", name="Show older").press("Enter")
    expect(card(page, "Growth").get_by_role("img", name="From 0 B at version 0")).to_be_visible()
    page.get_by_role("button", name="Version 3", exact=True).press("Enter")
    expect(card(page, "Rows").get_by_role("cell")).to_have_text(["1", "0", "1", "1"])
    expect(page.get_by_label("Version", exact=True)).to_be_focused()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(card(page, "Rows").get_by_role("cell")).to_have_text(["1", "0"])


def test_a_user_sees_its_own_tables_until_it_signs_out(page, shop):
    shop.sql("CREATE TABLE seen (id INT); CREATE TABLE hidden (id INT)")
    user = shop.user("SELECT ON seen")
    page.goto(shop.server.url)
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("does not know this token")
    page.keyboard.type(user.token + "\n")
    expect(page.locator("tbody a")).to_have_text([f"{shop.schema}.seen"])
    page.goto(f"{shop.server.url}/#/table/{shop.schema}.hidden")
    expect(page.get_by_role("alert")).to_contain_text("lacks SELECT")
    page.get_by_role("button", name="Sign out").press("Enter")
    page.reload()
    expect(page.get_by_label("Token")).to_be_focused()


def test_10_000_tables_are_found_by_keyboard(page, own_server):
    shop = Shop(own_server)
    shop.sql("CREATE TABLE real AS SELECT 7 AS id")
    # Entries alone, which is all that a listing may look at.
    copies = f"""
        WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
        INSERT INTO fluvial_tables
        SELECT i, '/absent/' || i, i, 0, 0, 0, 0, '', '', i, 1, i, i, NULL FROM n;
        INSERT INTO fluvial_names SELECT '{shop.schema}', 't' || id, until, since, id, NULL
        FROM fluvial_tables, fluvial_names WHERE id > 1"""
    script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])"
    subprocess.run([sys.executable, "-c", script, own_server.catalog, copies], check=True)
    sign_in(page, shop)
    expect(page.get_by_role("status")).to_contain_text("50 of 10,000")
    assert page.locator("tbody tr").count() == 50
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("100 of 10,000")
    page.get_by_role("button", name="Rows").press("Enter")
    expect(page.locator("tbody a").first).to_have_text(f"{shop.schema}.t10000")
    page.keyboard.type("/REAL\n")
    expect(card(page, "Rows").get_by_role("cell")).to_have_text(["7"])
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("REAL")
