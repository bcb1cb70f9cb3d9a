import { get } from "./api.js";
import { badge, grid, gridRows, heading, html, moreButton, quiet } from "./dom.js";
import { count, details, moment, tableLink, text } from "./format.js";

function subject(event) {
  if (event.securable) return tableLink(event);
  return [event.table_schema, event.table_name].filter(Boolean).join(".");
}

const COLUMNS = [
  { title: "Time (UTC)", cell: (event) => html("time", {}, moment(event.timestamp)) },
  { title: "User", cell: (event) => text(event.user_name ?? "") },
  { title: "Operation", cell: (event) => badge(text(event.operation ?? "unknown")) },
  { title: "On", cell: subject },
  { title: "Version", isNumber: true, cell: ({ version }) => version != null && count(version) },
  { title: "Details", cell: (event) => quiet(details(event.parameters)) },
];

export async function auditView(me) {
  const table = grid(COLUMNS, []);
  let before = null;
  const load = async () => {
    const page = await get("/audit", { before });
    for (const row of gridRows(COLUMNS, page.events)) table.tBodies[0].append(row);
    before = page.next_before;
    return before != null;
  };
  const hasOlder = await load();
  const scope = me.is_administrator
    ? "Every commit, change of a name, grant and refusal, newest first."
    : "What happened to the tables that you may read, newest first.";
  return [
    html("div", {}, heading("Audit trail"), quiet(scope)),
    html(
      "section",
      { class: "card" },
      html("div", { class: "scroll" }, table),
      hasOlder && moreButton("Show older", load),
    ),
  ];
}
