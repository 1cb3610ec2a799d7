import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startServer } from "../support/index.mjs";
import { refused, tryGet, tryPost, UNKNOWN_ID } from "../support/shortcuts.mjs";

const server = await startServer({ after });
const index = await tryGet(server, "/");

test("each view's path gives the page, which is never cached or framed", async () => {
  const views = [
    "/workflows?name=a",
    "/errors",
    "/instances",
    `/instances/${UNKNOWN_ID}`,
    "/agents",
    "/alerts",
    "/schedules",
    "/events",
    "/tasks",
    "/deployments",
    "/tokens",
    "/audit",
  ];
  for (const path of ["/", ...views]) {
    const { status, headers, text } = await tryGet(server, path);
    assert.deepEqual([status, headers["content-type"], text], [200, "text/html; charset=utf-8", index.text], path);
    assert.equal(headers["cache-control"], "no-store");
    assert.match(headers["content-security-policy"], /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  }
});

test("the files that the page names are in the binary, and are cached for good", async () => {
  const types = [];
  for (const [, path] of index.text.matchAll(/(?:src|href)="([^"]*)"/g)) {
    assert.match(path, /^\/assets\//);
    const { status, headers } = await tryGet(server, path);
    assert.deepEqual([status, headers["cache-control"]], [200, "max-age=31536000, immutable"], path);
    types.push(headers["content-type"].split(";")[0]);
  }
  assert.deepEqual(types.sort(), ["image/svg+xml", "text/css", "text/javascript"]);
});

test("other paths and methods are refused with problem details", async () => {
  for (const path of ["/nothing", "/assets/old.js", "/instances/", "/instances/a/b", "/errors/a", "/v1/nothing"]) {
    await refused(tryGet(server, path), 404, "not-found");
  }
  await refused(tryPost(server, "/errors"), 405, "method-not-allowed");
});
