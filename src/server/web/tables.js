import { get } from "./api.js";
import { badge, fill, grid, gridRows, heading, html, quiet, tiles } from "./dom.js";
import { age, bytes, count, tableLink } from "./format.js";

const PAGE_ROWS = 50;

const fact = (title, key, show) => ({ title, key, isNumber: true, cell: (row) => show(row[key]) });

const COLUMNS = [
  {
    title: "Name",
    key: "name",
    cell: (row) => [tableLink(row), row.comment && html("p", { class: "quiet" }, row.comment)],
  },
  { title: "Type", key: "table_type", cell: (row) => badge(row.table_type) },
  fact("Size", "size_bytes", bytes),
  fact("Rows", "num_rows", count),
  fact("Files", "num_files", count),
  fact("Last change", "last_modified", age),
];

// Coming back from a table finds the list as it was left.
const choice = { search: "", key: "name", isDescending: false, page: 0 };

function chosenRows(all) {
  const words = choice.search.toLowerCase().split(/\s+/);
  const value = (row) => row[choice.key] ?? -1;
  const order = (a, b) => (value(a) > value(b)) - (value(a) < value(b));
  return all
    .filter((row) => words.every((word) => row.searched.includes(word)))
    .sort((a, b) => (choice.isDescending ? order(b, a) : order(a, b)));
}

function tableList(all) {
  const choose = (changes) => {
    Object.assign(choice, { page: 0 }, changes);
    draw();
  };
  const sortable = (column) => {
    const click = () => {
      const isDescending = choice.key === column.key ? !choice.isDescending : column.isNumber;
      choose({ key: column.key, isDescending });
    };
    return { ...column, title: html("button", { class: "plain", click }, column.title) };
  };
  const turner = (text, step) =>
    html("button", { click: () => choose({ page: choice.page + step }) }, text);
  const table = grid(COLUMNS.map(sortable), []);
  const [previous, next] = [turner("Previous", -1), turner("Next", 1)];
  const status = html("span", { class: "quiet", role: "status" });
  const search = html("input", {
    id: "search",
    type: "search",
    value: choice.search,
    placeholder: "Search names and comments",
    "aria-label": "Search tables",
    input: () => choose({ search: search.value }),
    keydown: (event) => event.key === "Enter" && table.querySelector("a")?.click(),
  });

  function draw() {
    const rows = chosenRows(all);
    const lastPage = Math.max(Math.ceil(rows.length / PAGE_ROWS) - 1, 0);
    choice.page = Math.min(Math.max(choice.page, 0), lastPage);
    const first = choice.page * PAGE_ROWS;
    const shown = rows.slice(first, first + PAGE_ROWS);
    fill(table.tBodies[0], gridRows(COLUMNS, shown));
    const range = `${count(first + 1)}–${count(first + shown.length)} of ${count(rows.length)}`;
    fill(status, rows.length > 0 ? range : "Nothing matches");
    previous.ariaDisabled = choice.page === 0;
    next.ariaDisabled = choice.page === lastPage;
    const direction = choice.isDescending ? "descending" : "ascending";
    table.querySelectorAll("th").forEach((title, i) => {
      title.ariaSort = COLUMNS[i].key === choice.key ? direction : null;
    });
  }

  draw();
  const pager = html("div", { class: "row" }, status, previous, next);
  return html(
    "section",
    { class: "card" },
    html("div", { class: "row spread" }, search, pager),
    html("div", { class: "scroll" }, table),
  );
}

export async function tablesView(me) {
  const { rows } = await get("/reports/tables");
  for (const row of rows) {
    row.name = `${row.table_schema}.${row.table_name}`;
    row.searched = `${row.name} ${row.comment ?? ""}`.toLowerCase();
  }
  const total = (key) => rows.reduce((sum, row) => sum + (row[key] ?? 0), 0);
  const tables = rows.filter((row) => row.table_type !== "VIEW");
  const lacksCounts = tables.some((row) => row.num_files > 0 && row.num_rows == null);
  const advice = me.is_administrator
    ? "There are no tables yet. `fluvial register FOLDER` enters those that you have."
    : "No table is open to you yet. Ask for USE CATALOG, USE SCHEMA and SELECT.";
  return [
    heading("Tables"),
    tiles({
      Tables: count(tables.length),
      Size: bytes(total("size_bytes")),
      Rows: `${lacksCounts ? "≥ " : ""}${count(total("num_rows"))}`,
      Files: count(total("num_files")),
    }),
    rows.length > 0 ? tableList(rows) : html("p", { class: "card" }, quiet(advice)),
  ];
}
