import { forgetToken, get, hasToken, keepToken } from "./api.js";
import { auditView } from "./audit.js";
import { failure, fill, heading, html, quiet } from "./dom.js";
import { tableView } from "./table.js";
import { tablesView } from "./tables.js";

const TABLE_ROUTE = "#/table/";
const part = (id) => document.getElementById(id);
let newestVisit = 0;

function signInView(error) {
  const token = html("input", { id: "token", type: "password", required: "", autocomplete: "off" });
  const submit = (event) => {
    event.preventDefault();
    keepToken(token.value.trim());
    visit();
  };
  return html(
    "form",
    { class: "card sign-in", submit },
    heading("Sign in"),
    quiet("The server printed a token at its first start. An administrator can make you one."),
    html("label", { for: "token" }, "Token"),
    token,
    error && failure(error),
    html("button", { class: "primary", type: "submit" }, "Sign in"),
  );
}

function showHeader(me) {
  const isAudit = location.hash === "#/audit";
  const link = (href, text, isCurrent) =>
    html("a", { class: "section", href, "aria-current": isCurrent && "page" }, text);
  const signOut = () => {
    forgetToken();
    visit();
  };
  fill(
    part("sections"),
    me && [link("#/", "Tables", !isAudit), link("#/audit", "Audit trail", isAudit)],
  );
  fill(
    part("account"),
    me && [quiet(me.user), html("button", { type: "button", click: signOut }, "Sign out")],
  );
}

function viewOf(hash, me) {
  if (hash === "#/audit") return auditView(me);
  if (hash.startsWith(TABLE_ROUTE)) {
    return tableView(decodeURIComponent(hash.slice(TABLE_ROUTE.length)));
  }
  return tablesView(me);
}

async function visit() {
  const number = ++newestVisit;
  let me = null;
  let view;
  try {
    me = hasToken() ? await get("/me") : null;
    view = me ? await viewOf(location.hash, me) : signInView();
  } catch (error) {
    if (error.needsSignIn) forgetToken();
    view = error.needsSignIn ? signInView(error) : [heading("That did not work"), failure(error)];
  }
  if (number !== newestVisit) return;
  showHeader(hasToken() ? me : null);
  const title = fill(part("view"), view).querySelector("h1");
  document.title = `${title.firstChild.textContent} · Fluvial`;
  (part("token") ?? part("search") ?? title).focus();
}

addEventListener("hashchange", visit);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input") || !part("search")) return;
  event.preventDefault();
  part("search").focus();
});
visit();
