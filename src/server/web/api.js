// The token lasts as long as the tab. It is in no cookie, so no other site can have it sent.

const TOKEN_KEY = "fluvial-token";

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;

export const keepToken = (token) => sessionStorage.setItem(TOKEN_KEY, token);

export const forgetToken = () => sessionStorage.removeItem(TOKEN_KEY);

export async function get(route, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const headers = { Authorization: `Bearer ${encodeURI(sessionStorage.getItem(TOKEN_KEY))}` };
  const response = await fetch(`api/fluvial/v1${route}?${new URLSearchParams(given)}`, {
    headers,
  }).catch(() => {
    throw new Error("The server does not answer. Check that it runs, and load the page again.");
  });
  const body = await response.json().catch(() => ({}));
  if (response.ok) return body;
  const message = body.message ?? `the server answers with HTTP ${response.status}.`;
  const error = new Error(message[0].toUpperCase() + message.slice(1));
  error.needsSignIn = response.status === 401 || response.status === 429;
  throw error;
}
