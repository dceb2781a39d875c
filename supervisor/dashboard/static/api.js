// Talking to the server. Paths are relative, so they carry the token.

let skew = 0;
let latest = {};

/** The server's clock, which differs from this one at the far end of a tunnel. */
export const now = () => Date.now() / 1000 + skew;

export const explained = ({ error, hint }) => (hint ? `${error}: ${hint}` : error);

export class Stopped extends Error {}

async function send(name, query = {}, options = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const response = await fetch(`api/${name}?${new URLSearchParams(given)}`, options).catch(() => {
    throw new Stopped("The dashboard has stopped. Start `supervise ui` again, and open the URL that it prints.");
  });
  if (response.ok || response.status === 304) return response;
  throw new Error(response.status === 409 ? explained(await response.json()) : await response.text());
}

export const get = async (name, query) => (await send(name, query)).json();

export async function post(name, body) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await send(name, {}, options)).json();
}

/** The very same object as last time, if nothing has changed. */
export async function getState(run) {
  const known = latest;
  const response = await send("state", { run }, { headers: known.tag ? { "If-None-Match": known.tag } : {} });
  skew = Number(response.headers.get("X-Now")) - Date.now() / 1000;
  if (response.status === 304) return known.state;
  latest = { tag: response.headers.get("ETag"), state: await response.json() };
  return latest.state;
}
