// Tries every route and message with every role and with none. The table in docs/access.md says what must happen.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { startServer } from "../support/index.mjs";
import { connect } from "../support/peer.mjs";
import { MESSAGES, needOf, ROUTES, RULES } from "./routes.mjs";

const server = await startServer({ after }, { secured: true });
const agent = new Agent({ keepAlive: true });
after(() => agent.destroy());

const CALLERS = {
  nobody: server.withToken(undefined).in("shop"),
  viewer: await server.as("viewer", ["shop"]),
  client: await server.as("client", ["shop"]),
  agent: await server.as("agent", ["shop"]),
  operator: await server.as("operator", ["shop"]),
  admin: await server.as("admin", ["shop"]),
  "admin elsewhere": (await server.as("admin", ["bank"])).in("shop"),
  "operator of all": (await server.as("operator")).in("shop"),
  "admin of all": server.in("shop"),
};
const ADMINS = ["admin", "admin of all"];
const OPERATORS = ["operator", "operator of all", ...ADMINS];
const ALLOWED = {
  nothing: Object.keys(CALLERS),
  "any token": Object.keys(CALLERS).slice(1),
  "any token of all namespaces": ["operator of all", "admin of all"],
  viewer: ["viewer", "client", "agent", ...OPERATORS],
  client: ["client", "agent", ...OPERATORS],
  agent: ["agent", ...ADMINS],
  operator: OPERATORS,
  admin: ADMINS,
  "an admin of any namespace": ["admin elsewhere", ...ADMINS],
  "an admin of all namespaces": ["admin of all"],
};

const expected = (name, caller) =>
  ALLOWED[needOf(name)].includes(caller) ? "let in" : caller === "nobody" ? "unauthorized" : "forbidden";

/** Its body is malformed, so a change that is let in goes no further. */
async function tryRoute(api, route) {
  const [method, path] = route.split(" ");
  const body = method === "GET" ? "" : "{";
  const headers = { ...api.headers, "content-length": body.length };
  const response = await new Promise((resolve, reject) =>
    request(api.url + path.replaceAll("*", "x"), { method, headers, agent }, resolve)
      .on("error", reject)
      .end(body),
  );
  const answer = path === "/v1/live" && response.statusCode === 200 ? String(response.destroy()) : await text(response);
  assert.doesNotMatch(answer, /there is nothing at|takes only [A-Z]{3}/, route);
  if (![401, 403].includes(response.statusCode)) return "let in";
  const isRest = path.startsWith("/engine-rest");
  const challenge = response.statusCode === 401 ? `${isRest ? "Basic" : "Bearer"} realm="Pawl"` : undefined;
  assert.equal(response.headers["www-authenticate"], challenge, route);
  const { code, type } = JSON.parse(answer);
  return isRest ? { AuthenticationException: "unauthorized", AuthorizationException: "forbidden" }[type] : code;
}

test("the table has every route and message of the server, and nothing else", () => {
  const names = [...ROUTES, ...MESSAGES];
  for (const name of names) assert.ok(needOf(name) in ALLOWED, name);
  const unused = RULES.filter(({ expression }) => !names.some((name) => expression.test(name)));
  assert.deepEqual(unused, []);
});

test("the OpenAPI document has the same routes, and says which need a token", () => {
  const { paths } = JSON.parse(readFileSync(new URL("../../src/api/openapi.json", import.meta.url)));
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, { security, responses }] of Object.entries(methods)) {
      const route = `${method.toUpperCase()} ${path.replace("{type}", "task").replace(/\{\w+\}/g, "*")}`;
      assert.ok(ROUTES.includes(route), route);
      const isOpen = needOf(route) === "nothing";
      assert.equal(security?.length === 0, isOpen, `the security of ${route}`);
      assert.ok(isOpen || (responses[401] && responses[403]), `the 401 and 403 of ${route}`);
    }
  }
});

for (const [caller, api] of Object.entries(CALLERS)) {
  test(`every route, as ${caller}`, async () => {
    const wrong = [];
    for (const route of ROUTES) {
      const outcome = await tryRoute(api, route);
      if (outcome !== expected(route, caller)) wrong.push(`${route}: ${outcome}`);
    }
    assert.deepEqual(wrong, []);
  });
}

const UNNUMBERED = ["credit", "drain", "rehearsed", "answer"];
// No server with tokens has these.
const OF_THE_SANDBOX = ["sleep", "idle", "steps"];

async function tryMessage(t, api, peer, message) {
  const [name, action] = message.split(".");
  if (!UNNUMBERED.includes(name)) return (await peer.request(name, ...(action ? [null, action, "x", "[]"] : []))).code;
  const doomed = await connect(t, api);
  doomed.send([name], "no message");
  const [, , code] = await doomed.take("error");
  assert.equal(await doomed.closed, code === "forbidden" ? 1008 : 1002);
  return code;
}

for (const [caller, api] of Object.entries(CALLERS)) {
  test(`every message, as ${caller}`, async (t) => {
    if (!ALLOWED.viewer.includes(caller))
      return assert.rejects(connect(t, api), caller === "nobody" ? /response: 401/ : /response: 403/);
    const peer = await connect(t, api);
    for (const message of MESSAGES.filter((name) => !OF_THE_SANDBOX.includes(name))) {
      const code = await tryMessage(t, api, peer, message);
      assert.equal((code ?? "invalid") === "invalid" ? "let in" : code, expected(message, caller), message);
    }
  });
}

test("a namespace in the query counts as one in the header does", async () => {
  for (const path of ["/v1/live", "/v1/search/export", `/v1/instances/${"0".repeat(32)}-1/replay`]) {
    const { status, body } = await CALLERS.admin.request("GET", `${path}?namespace=bank`);
    assert.deepEqual([status, body.detail], [403, 'the token is not for the namespace "bank", but only for "shop"']);
  }
  assert.equal((await CALLERS.admin.in("bank").request("GET", "/v1/search/export?namespace=shop")).status, 200);
});

test("a path that is no route tells nothing without a token", async () => {
  for (const path of ["/v1/nothing", "/engine-rest/nothing", "/engine-rest/engine/default/task", "/v1/instances%00"])
    assert.equal((await CALLERS.nobody.request("GET", path)).status, 401, path);
  assert.equal((await CALLERS.viewer.request("GET", "/v1/nothing")).status, 404);
});
