// All of the page is built here, from nodes and text. Nothing is ever parsed as markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      node.addEventListener(name, value);
    } else if (value != null && value !== false) {
      node.setAttribute(name, value);
    }
  }
  return fill(node, children);
}

/** Replaces a node's children. Lists are flattened, and null and false are left out. */
export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child != null && child !== false) node.append(child);
  }
  return node;
}

/** An attribute that is a function listens to the event of its name. */
export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export const quiet = (...text) => html("span", { class: "quiet" }, text);

export const heading = (...text) => html("h1", { tabindex: -1 }, text);

export const failure = (error) => html("p", { class: "error", role: "alert" }, error.message);

export function badge(text) {
  const kind = { MANAGED: "managed", REFUSED: "refused" }[text] ?? "";
  return html("span", { class: `badge ${kind}` }, text.toLowerCase());
}

export function card(title, ...children) {
  return html("section", { class: "card", "aria-label": title }, html("h2", {}, title), children);
}

export function tiles(facts) {
  const tile = ([name, value]) =>
    html("div", { class: "card tile" }, html("dt", {}, name), html("dd", {}, value));
  return html("dl", { class: "tiles" }, Object.entries(facts).map(tile));
}

/** It can be focused, so that the arrow keys scroll it. */
export function scroller(label, content, extraClass = "short") {
  const attributes = { class: `scroll ${extraClass}`, tabindex: 0, role: "group" };
  return html("div", { ...attributes, "aria-label": label }, content);
}

const alignment = (column) => (column.isNumber ? "number" : null);

/** A column has a `title`, and a `cell` function of a row. */
export function gridRows(columns, rows) {
  const cell = (row) => (column) => html("td", { class: alignment(column) }, column.cell(row));
  return rows.map((row) => html("tr", {}, columns.map(cell(row))));
}

export function grid(columns, rows) {
  const title = (column) => html("th", { scope: "col", class: alignment(column) }, column.title);
  const head = html("thead", {}, html("tr", {}, columns.map(title)));
  return html("table", {}, head, html("tbody", {}, gridRows(columns, rows)));
}

export function gridCard(title, columns, rows) {
  return card(title, rows.length > 0 ? scroller(title, grid(columns, rows)) : quiet("None."));
}

/** Stands in for what a promise gives, or shows why it failed. */
export function later(promise, waiting = quiet("Loading…")) {
  const place = html("div", { class: "stack" }, waiting);
  promise.catch(failure).then((content) => fill(place, content));
  return place;
}

/** Runs `load` at each press, until that returns false. */
export function moreButton(text, load) {
  const place = html("div", { class: "row" });
  let isBusy = false;
  const press = async () => {
    if (isBusy) return;
    isBusy = true;
    try {
      if (await load()) return;
      // The keyboard stays where it was.
      fill(
        place,
        html("span", { class: "quiet", tabindex: -1 }, "That is all."),
      ).firstChild.focus();
    } catch (error) {
      fill(place, button, failure(error));
    } finally {
      isBusy = false;
    }
  };
  const button = html("button", { type: "button", click: press }, text);
  return fill(place, button);
}
