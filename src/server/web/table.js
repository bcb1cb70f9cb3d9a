import { get } from "./api.js";
import { fileSizeChart } from "./charts.js";
import { badge, card, gridCard, heading, html, later, quiet, tiles } from "./dom.js";
import { age, bytes, count, counted, tableLink } from "./format.js";
import { historyOf, previewOf } from "./history.js";

// Fewer files than that cost a reader nothing that it would notice.
const WORTHWHILE_SAVED_FILES = 10;

const code = (text) => html("code", {}, text);
const pair = (...cards) => html("div", { class: "pair" }, cards);
const hint = (...text) => html("p", { class: "hint" }, text);

function title(name, type, comment, location) {
  return html(
    "div",
    {},
    html("div", { class: "row" }, heading(name), badge(type)),
    comment && html("p", {}, comment),
    location && html("p", { class: "quiet" }, code(location)),
  );
}

function sqlName(name) {
  const quoted = (part) => (/^[a-z_][a-z0-9_]*$/.test(part) ? part : `\`${part}\``);
  return name.split(".").map(quoted).join(".");
}

function optimizeHint(name, sizes) {
  if (sizes.small_files - sizes.joined_files < WORTHWHILE_SAVED_FILES) return null;
  const gain = `${count(sizes.small_files)} small files into about ${count(sizes.joined_files)}`;
  return hint(code(`OPTIMIZE ${sqlName(name)}`), ` would join ${gain}.`);
}

async function vacuumHint(name, route) {
  // Why there is none is for VACUUM itself to say.
  const expired = await get(`${route}/expired-files`).catch(() => null);
  if (!expired?.num_files) return null;
  const gain = `${bytes(expired.size_bytes)} in ${counted(expired.num_files, "file")}`;
  return hint(code(`VACUUM ${sqlName(name)}`), ` would free ${gain} that no kept version needs.`);
}

function columnsCard(columns) {
  const notes = (column) =>
    [
      column.is_nullable === "NO" && "not null",
      column.partition_index && "partition",
      column.column_default && `default ${column.column_default}`,
      column.comment,
    ].filter(Boolean);
  const parts = [
    { title: "Name", cell: (column) => column.column_name },
    { title: "Type", cell: (column) => code(column.data_type) },
    { title: "Notes", cell: (column) => quiet(notes(column).join(" · ")) },
  ];
  return gridCard("Columns", parts, columns);
}

function constraintRule(row) {
  if (row.check_clause) return code(row.check_clause);
  const list = (names) => code(`(${names.join(", ")})`);
  if (!row.referenced_columns) return list(row.columns);
  const parent = row.referenced_table
    ? tableLink({ table_schema: row.referenced_schema, table_name: row.referenced_table })
    : quiet("another table");
  return [list(row.columns), " → ", parent, " ", list(row.referenced_columns)];
}

function constraintsCard(constraints) {
  const parts = [
    { title: "Name", cell: (row) => row.constraint_name },
    { title: "Kind", cell: (row) => badge(row.constraint_type) },
    { title: "Rule", cell: constraintRule },
  ];
  return gridCard("Keys and constraints", parts, constraints);
}

function propertiesCard(table) {
  const parts = [
    { title: "Key", cell: ([key]) => code(key) },
    { title: "Value", cell: ([, value]) => code(value) },
  ];
  // Those have a card of their own.
  const isOfConstraint = (key) => /^(delta\.constraints|fluvial\.key)\./.test(key);
  const rows = Object.entries(table.properties).filter(([key]) => !isOfConstraint(key));
  const made = gridCard("Properties", parts, rows);
  made.append(html("p", { class: "quiet" }, `Features: ${table.features.join(", ") || "none"}`));
  return made;
}

async function grantsCard(name) {
  const [schema, table] = name.split(".");
  const { rows } = await get("/reports/grants");
  const covers = (row) =>
    (row.table_schema ?? schema) === schema && (row.table_name ?? table) === table;
  const holders = Map.groupBy(rows.filter(covers), (row) => `${row.principal}:${row.object_type}`);
  const parts = [
    { title: "Who", cell: (held) => held[0].principal },
    { title: "Privileges", cell: (held) => held.map((row) => row.privilege).join(", ") },
    { title: "On", cell: (held) => badge(held[0].object_type) },
  ];
  return gridCard("Grants", parts, [...holders.values()]);
}

function storedView(name, view) {
  const columns = JSON.parse(view.schemaString).fields.map((field) => ({
    column_name: field.name,
    data_type: field.type.type ?? field.type,
  }));
  const remark = "The server runs no query. Read a view from the command line or Python.";
  return [
    title(name, "VIEW", view.comment),
    card("Query", html("pre", {}, view.query), quiet(remark)),
    pair(columnsCard(columns), later(grantsCard(name))),
  ];
}

export async function tableView(typedName) {
  const { entry } = await get(`/names/${encodeURIComponent(typedName)}`);
  if (!entry) throw new Error(`There is no table or view ${typedName}.`);
  const { name } = entry;
  if (entry.view) return storedView(name, entry.view);
  const route = `/tables/${entry.table.id}`;
  const table = await get(`${route}/overview`);
  const preview = previewOf(route, table.version);
  const history = historyOf(route, preview.reveal);
  return [
    title(name, table.table_type, table.comment, table.location),
    tiles({
      Size: bytes(table.size_bytes),
      Rows: count(table.num_rows),
      Files: count(table.num_files),
      Version: count(table.version),
      "Last change": age(table.last_modified),
    }),
    optimizeHint(name, table.file_sizes),
    later(vacuumHint(name, route), null),
    pair(card("Growth", history.growth), card("File sizes", fileSizeChart(table.file_sizes))),
    pair(card("History", history.timeline), columnsCard(table.columns)),
    card("Rows", preview.content),
    pair(constraintsCard(table.constraints), later(grantsCard(name))),
    propertiesCard(table),
  ];
}
