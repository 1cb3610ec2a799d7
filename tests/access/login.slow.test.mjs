import assert from "node:assert/strict";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { button, confirm, goTo, main, openPage, row, shows, startBrowser } from "../dashboard/browser.mjs";
import { Authority } from "../support/certificates.mjs";
import { defer, startServer, startSqliteServer } from "../support/index.mjs";
import { start } from "../support/shortcuts.mjs";

const server = await startServer({ after }, { secured: true });
const browser = await startBrowser({ after });
const nobody = server.withToken(undefined);
// A revocation cuts the live stream.
const tolerate = /status of 401|ERR_INCOMPLETE_CHUNKED_ENCODING/;

async function logIn(api, headers) {
  const answer = await api.request("POST", "/v1/session", { headers });
  assert.equal(answer.status, 204, answer.text);
  const [cookie, ...attributes] = answer.headers["set-cookie"][0].split("; ");
  return { cookie, attributes };
}

/** Each call goes to the next node, so a browser's page is named by `Sec-Fetch-Site`. */
const OWN_PAGE = { origin: "https://proxy.invalid", "sec-fetch-site": "same-origin" };
const statusOf = async (method, path, headers, body) => (await nobody.request(method, path, { headers, body })).status;

async function enter(page, { token }) {
  await page.getByLabel("Token").fill(token);
  await button(page, "Log in").click();
}

test("a cookie has the token's rights, and does not show the token", async (t) => {
  const viewer = await server.as("viewer", ["default"]);
  const { cookie, attributes } = await logIn(viewer);
  assert.deepEqual(attributes, ["Max-Age=43200", "Path=/", "HttpOnly", "SameSite=Strict"]);
  const secret = viewer.token.split("_")[2];
  assert.ok(!cookie.includes(secret) && !cookie.includes(Buffer.from(secret).toString("hex")));
  assert.equal(await statusOf("GET", "/v1/instances", { cookie }), 200);
  assert.equal(await statusOf("GET", "/v1/instances", { cookie, "pawl-namespace": "other" }), 403);
  assert.equal(await statusOf("POST", "/v1/instances", { cookie, ...OWN_PAGE }, { workflow: "W" }), 403);
  assert.equal(await statusOf("POST", "/v1/session", { cookie, ...OWN_PAGE }), 401, "it has renewed itself");

  const flipped = (at) => cookie.slice(0, at) + (cookie[at] === "0" ? "1" : "0") + cookie.slice(at + 1);
  const stolenId = cookie.replace(viewer.tokenId, server.token.split("_")[1]);
  for (const bad of [flipped(30), flipped(100), stolenId, cookie.slice(0, -1), cookie.slice(0, 40), cookie + cookie]) {
    assert.equal(await statusOf("GET", "/v1/instances", { cookie: bad }), 401, bad);
  }

  const tls = await startSqliteServer(t, { ...new Authority(t).serving(), secured: true });
  for (const secure of [await logIn(tls), await logIn(viewer, OWN_PAGE)]) {
    assert.ok(secure.cookie.startsWith("__Host-") && secure.attributes.includes("Secure"));
  }
});

test("a cookie changes nothing for another site", async () => {
  const { cookie } = await logIn(server);
  const post = (headers) => statusOf("POST", "/v1/instances", { cookie, ...headers }, { workflow: "W" });
  assert.equal(await post(OWN_PAGE), 201);
  assert.equal(await post({}), 401);
  for (const origin of ["http://127.0.0.1:1", "https://elsewhere.invalid", "null"]) {
    assert.equal(await post({ origin }), 403);
  }
  const modeler = { "sec-fetch-mode": "cors", "sec-fetch-site": "cross-site", "user-agent": "x Electron/1" };
  assert.equal(await post({ ...modeler, origin: "file://" }), 401);
  assert.equal(await statusOf("GET", "/v1/instances", { cookie, ...modeler }), 401);
  assert.equal(await statusOf("GET", "/v1/connect", { cookie, upgrade: "websocket" }), 401);
});

test("a logout or a revocation ends each copy of a cookie, and a restart does not", async () => {
  const viewer = await server.as("viewer");
  const [first, second] = [await logIn(viewer), await logIn(viewer)];
  assert.equal(await statusOf("DELETE", "/v1/session", { cookie: first.cookie, ...OWN_PAGE }), 204);
  const third = await logIn(viewer);
  await server.restart();
  const statuses = () =>
    Promise.all([first, second, third].map(({ cookie }) => statusOf("GET", "/v1/whoami", { cookie })));
  assert.deepEqual(await statuses(), [401, 401, 200]);
  await server.request("DELETE", `/v1/tokens/${viewer.tokenId}`);
  assert.deepEqual(await statuses(), [401, 401, 401]);
});

test("a token cannot log out without bound", async () => {
  const viewer = await server.as("viewer");
  const logOut = async () => (await viewer.request("DELETE", "/v1/session")).status;
  const began = Date.now();
  let count = 0;
  while (count < 40 && (await logOut()) === 204) count++;
  assert.ok(count >= 30 && count <= 30 + (Date.now() - began) / 60_000, `${count} logouts`);
});

test("an admin logs in, makes a token, reads the audit log and logs out", async (t) => {
  const admin = await server.as("admin", undefined, { name: "<b>ops</b>" });
  const page = await openPage(t, browser, nobody, "/tokens", { tolerate });
  await enter(page, { token: "pawl_é" });
  await shows(main(page), "That is not a token of Pawl's");
  await enter(page, admin);
  await button(page, "New token").click();
  await page.getByLabel("Name", { exact: true }).fill("grafana");
  await page.getByLabel("Namespaces").fill("shop, bank");
  await button(page, "Create").click();
  const made = page.getByRole("dialog", { name: "Copy the token now" });
  const [token] = /pawl_\w+/.exec(await made.innerText());
  assert.deepEqual((await server.withToken(token).get("/v1/whoami")).namespaces, ["shop", "bank"]);
  await button(made, "Done").click();
  await button(row(page, "grafana"), "Revoke").click();
  await confirm(page, "Revoke");
  assert.equal((await server.withToken(token).request("GET", "/v1/whoami")).status, 401);
  assert.doesNotMatch(
    await page.evaluate("document.cookie + JSON.stringify([localStorage, sessionStorage])"),
    /pawl[-_][^t]/,
  );

  await goTo(page, "Audit log");
  await button(page, "All").click();
  await shows(row(page, "token.revoke").first(), "<b>ops</b> admin");
  await shows(row(page, "session.login").first(), "<b>ops</b> admin");
  await button(page, "Log out").click();
  await button(page, "Log in").waitFor();
});

test("a viewer lands in its namespace, is offered nothing that it may not do, and is put out when revoked", async (t) => {
  const { id } = await start(server.in("shop"), "Order");
  const viewer = await server.as("viewer", ["shop"]);
  const page = await openPage(t, browser, nobody, `/instances/${id}`, { tolerate });
  await enter(page, viewer);
  await shows(main(page), "Order");
  assert.equal(await page.getByRole("button", { name: /Kill|Pause|Send|Cancel|Query/ }).count(), 0);
  const sections = await page.getByRole("navigation", { name: "Sections" }).getByRole("link").allInnerTexts();
  assert.deepEqual(
    sections.filter((name) => /Cluster|Tokens|Audit/.test(name)),
    [],
  );
  // A request that is refused with 403 would be logged, and fail the test.
  for (const name of sections) {
    await goTo(page, name);
    await page.getByRole("progressbar").first().waitFor({ state: "hidden" });
  }
  await server.request("DELETE", `/v1/tokens/${viewer.tokenId}`);
  await button(page, "Log in").waitFor();
});

test("a page on another port cannot use the browser's login", async (t) => {
  const { id } = await start(server, "Order");
  const page = await openPage(t, browser, nobody, `/instances/${id}`, { tolerate });
  await enter(page, server);
  await button(page, "Kill").waitFor();
  const kill = `${server.url}/v1/instances/${id}/kill`;
  const site = createServer((_, answer) =>
    answer.end(`<!doctype html><form method="post" action="${kill}"><button>Go`),
  );
  await new Promise((resolve) => site.listen(0, "127.0.0.1", resolve));
  defer(t, () => site.close().closeAllConnections());
  const other = await page.context().newPage();
  await other.goto(`http://127.0.0.1:${site.address().port}`);
  const [answer] = await Promise.all([other.waitForResponse(kill), button(other, "Go").click()]);
  assert.equal(answer.status(), 403);
  assert.equal((await server.get(`/v1/instances/${id}`)).state, "running");
});
