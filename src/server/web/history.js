import { get } from "./api.js";
import { growthChart } from "./charts.js";
import { failure, fill, grid, html, moreButton, quiet, scroller } from "./dom.js";
import { age, bytes, counted, details, text } from "./format.js";

/** Shows the first rows of a version, by default the newest. */
export function previewOf(route, newest) {
  const rows = html("div", { class: "stack values" });
  const version = html("input", { type: "number", min: 0, max: newest, required: "" });
  let newestRequest = 0;
  const show = async (number) => {
    const request = ++newestRequest;
    version.value = number;
    const content = await get(`${route}/preview`, { version: number }).then(previewGrid, failure);
    if (request === newestRequest) fill(rows, content);
  };
  const submit = (event) => {
    event.preventDefault();
    show(version.valueAsNumber);
  };
  const form = html(
    "form",
    { class: "row", submit },
    html("label", { class: "row" }, "Version", version),
    html("button", { type: "submit" }, "Show"),
  );
  show(newest);
  const reveal = (number) => {
    show(number);
    version.focus();
    rows.scrollIntoView({ block: "nearest" });
  };
  return { content: [form, rows], reveal };
}

function previewGrid(preview) {
  const columns = preview.columns.map((column, i) => ({
    title: column.name,
    isNumber: column.is_number,
    cell: (row) => row[i] ?? quiet("NULL"),
  }));
  const ofColumns = preview.has_more_columns ? ` and ${counted(columns.length, "column")}` : "";
  const note = `The first ${counted(preview.rows.length, "row")}${ofColumns} of`;
  return [
    scroller("Rows", grid(columns, preview.rows)),
    html(
      "p",
      { class: "quiet", role: "status" },
      `${preview.rows.length > 0 ? note : "There are no rows in"} version ${preview.version}.`,
    ),
  ];
}

function commitEntry(commit, reveal) {
  const press = {
    class: "plain link",
    title: "Show its rows",
    click: () => reveal(commit.version),
  };
  const size = `${counted(commit.num_files, "file")}, ${bytes(commit.size_bytes)}`;
  const said = [details(commit.parameters), commit.user_metadata && text(commit.user_metadata)];
  return html(
    "li",
    { class: "commit" },
    html(
      "div",
      { class: "row" },
      html("button", press, `Version ${commit.version}`),
      html("strong", {}, text(commit.operation ?? "")),
      quiet(commit.user_name && `${text(commit.user_name)}, `, age(commit.timestamp)),
    ),
    html("p", { class: "quiet" }, [size, ...said].filter(Boolean).join(" · ")),
  );
}

/** The timeline and the chart of growth, which reach further back together. */
export function historyOf(route, reveal) {
  const list = html("ol", { class: "timeline" });
  const growth = html("div");
  const timeline = html("div", { class: "stack" }, quiet("Loading…"));
  let versions = [];
  const load = async () => {
    const until = versions.length > 0 ? versions[0].version - 1 : null;
    const page = await get(`${route}/timeline`, { until });
    list.append(...page.versions.toReversed().map((each) => commitEntry(each, reveal)));
    versions = [...page.versions, ...versions];
    fill(growth, versions.length > 0 && growthChart(versions));
    return page.has_older;
  };
  load()
    .then((hasOlder) => [scroller("History", list), hasOlder && moreButton("Show older", load)])
    .catch(failure)
    .then((content) => fill(timeline, content));
  return { timeline, growth };
}
