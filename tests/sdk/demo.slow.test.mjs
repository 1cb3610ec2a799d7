import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Api, PAWL_BIN, ROOT, run } from "../support/index.mjs";

test("the demo runs the examples and stops what it started", async () => {
  const DECODE_BIN = join(ROOT, "build/asan/c/examples/three-languages/decode");
  const { code, stdout, stderr } = await run(join(ROOT, "scripts/demo.sh"), [], { env: { PAWL_BIN, DECODE_BIN } });
  assert.equal(code, 0, stderr);
  assert.match(stdout, /order-1 -> { status: 'shipped', carrier: 'DHL', charged: 120 }/);
  assert.match(stdout, /order-2: released .*\norder-2 -> { status: 'cancelled', reason: 'The card was declined' }/);
  assert.match(stdout, /order-3: refunded 300\norder-3: released /);
  assert.match(stdout, /keen@example.com -> { outcome: 'subscribed', plan: 'team', visits: 1 }/);
  assert.match(stdout, /quiet@example.com -> { outcome: 'no answer', visits: 0 }/);
  assert.match(stdout, /order-11: charged 120\norder-11 -> shipped: DHL/);
  assert.match(stdout, /(order-14: (refunded 300|released .*)\n){2}order-14 -> cancelled/);
  assert.match(
    stdout,
    /ada is billed 6.03 EUR for 23.769 kWh\nA person is asked: Review the bill\ngrace is billed 16.08/,
  );
  assert.match(stdout, /linus gets a visit. A frame has the wrong checksum/);
  assert.doesNotMatch(stderr, /Sanitizer|runtime error/);
  assert.match(stderr, /pawl-agent: stopped/);
  const [, url] = /listening on (\S+)/.exec(stdout);
  await assert.rejects(new Api(url).get("/healthz"), { code: "ECONNREFUSED" });
});
