import assert from "node:assert/strict";
import { EventEmitter } from "node:events";
import { test } from "node:test";
import { BusinessError, Errors, serializer } from "pawl";
import { seededRandom } from "../support/index.mjs";
import { Relay } from "./fixtures/common.mjs";
import { resultOf, sharedServer } from "./stage.mjs";

const stage = await sharedServer("common.mjs");
const roundTrip = (value) => serializer.decode(serializer.encode(value));

const KEYS = ["a", "b", "7", "", "$pawl", "__proto__", "constructor", "toJSON", "nul\0", "\ud800", "é😀"];
const LEAVES = [
  ...[null, undefined, true, 0, -0, 0.1, 1e20, -1e300, 2 ** 53, NaN, Infinity, -Infinity, -(10n ** 30n)],
  ...["", "text", "nul\0", "\udc00 lone", "😀", '"$pawl"', "@zenaton#0"],
].map((value) => () => value);
LEAVES.push(
  () => new Date(1e12),
  () => Buffer.from([0, 255]),
  () => new Uint8Array([1, 2, 3]).subarray(1),
  () => new Float64Array([0.5, -1]),
  () => new BigInt64Array([-1n]),
  () => new Uint8Array([9]).buffer,
  () => /a\/b/giu,
  () => new URL("https://example.com/a?b"),
  () => Object.assign(new RangeError("too far"), { code: 7 }),
  () => ({ $pawl: "Date", value: "a user's own" }),
);

function randomValue(random, depth) {
  if (depth === 0 || random.below(4) === 0) return random.pick(LEAVES)();
  const members = Array.from({ length: random.below(4) }, () => randomValue(random, depth - 1));
  return random.pick([
    () => members,
    () => [members, members],
    () => new Set(members),
    () => new Map(members.map((member) => [randomValue(random, 0), member])),
    () => Object.fromEntries(members.map((member) => [random.pick(KEYS), member])),
  ])();
}

function nested(depth, leaf, wrap = (value) => [value]) {
  let value = leaf;
  for (let level = 0; level < depth; level++) value = wrap(value);
  return value;
}

test("random values come back as they went in", () => {
  const random = seededRandom("values");
  for (let n = 0; n < 2000; n++) {
    const value = randomValue(random, 4);
    assert.deepEqual(roundTrip(value), value, `seed "${random.seed}": ${serializer.encode(value)}`);
  }
});

test("they do so through the server too", async (t) => {
  await stage(t);
  const random = seededRandom("stored values");
  const values = [...LEAVES.map((leaf) => leaf()), ...Array.from({ length: 200 }, () => randomValue(random, 3))];
  const results = await Promise.all(values.map((value) => resultOf(Relay(value))));
  values.forEach((value, index) => assert.deepEqual(results[index], value, `seed "${random.seed}", value ${index}`));
});

test("the largest and deepest values pass, and the next are refused", async (t) => {
  await stage(t);
  const largest = "x".repeat(32 * 1024 * 1024 - 2);
  assert.ok((await resultOf(Relay(largest))) === largest);
  await assert.rejects(Relay(`${largest}x`).dispatch(), /the input of Relay: it is larger than 32 MiB/);
  for (const deepest of [nested(2047, 1), nested(2046, 1n), nested(2046, 1n, (inner) => ({ inner }))]) {
    assert.equal(serializer.encode(await resultOf(Relay(deepest))), serializer.encode(deepest));
    await assert.rejects(Relay([deepest]).dispatch(), /nested more than 2048 deep/);
  }
});

test("plain JSON stays plain", () => {
  const value = JSON.parse('{"a":[1,"two",null,{"b":false}],"__proto__":{"polluted":true}}');
  assert.equal(serializer.encode(value), JSON.stringify(value));
  assert.equal(roundTrip({ ...value, when: new Date() }).polluted, undefined);
});

test("cycles and shared references are kept", () => {
  const root = { list: [], map: new Map(), set: new Set(), $pawl: new Date(0) };
  root.list.push(root, root.list, root.$pawl);
  root.map.set(root, root.map);
  root.set.add(root.set);
  const copy = roundTrip(root);
  assert.ok(copy.list[0] === copy && copy.list[1] === copy.list && copy.list[2] === copy.$pawl);
  assert.ok(copy.map.get(copy) === copy.map && copy.set.has(copy.set));
});

test("some values come back in a simpler form", () => {
  class Money {
    amount = 5;
    toJSON() {
      return "ignored";
    }
  }
  assert.deepEqual(roundTrip([new Money(), Object("boxed"), new Array(1)]), [{ amount: 5 }, "boxed", [undefined]]);
  assert.ok(Number.isNaN(roundTrip(new Date(NaN)).getTime()));
  const error = roundTrip(new BusinessError("no", { code: 4 }));
  assert.ok(error instanceof BusinessError && error.code === 4);
});

test("an error keeps its causes", () => {
  const error = roundTrip(new Error("a", { cause: new AggregateError([new TypeError("c"), 4n], "b") }));
  assert.ok(error.cause instanceof AggregateError);
  assert.deepEqual([error.cause.message, error.cause.errors], ["b", [new TypeError("c"), 4n]]);
  assert.deepEqual([Object.keys(error), Object.keys(error.cause)], [[], []]);
  assert.deepEqual(roundTrip(new BusinessError("no", { cause: new RangeError("far") })).cause, new RangeError("far"));
});

test("what cannot be stored is refused by path and type", () => {
  class Secretive {
    #state = 1;
    get state() {
      return this.#state;
    }
  }
  const cents = new WeakMap();
  class Compiled {
    currency = "EUR";
    constructor() {
      cents.set(this, 5);
    }
    toJSON() {
      return cents.get(this);
    }
  }
  const PRIVATE = "which has private state. Convert it to plain data";
  for (const [value, message] of [
    [() => {}, "it is a function"],
    [{ order: { lines: [1, Symbol()] } }, "order.lines[1] is a symbol"],
    [{ total: Promise.resolve() }, "total is an instance of Promise"],
    [[new EventEmitter()], "[0] is an instance of EventEmitter"],
    [{ price: new Secretive() }, `price is an instance of Secretive, ${PRIVATE}`],
    [Object.assign(new Secretive(), { currency: "EUR" }), `it is an instance of Secretive, ${PRIVATE}`],
    [new Compiled(), `it is an instance of Compiled, ${PRIVATE}`],
    [new Error("a", { cause: () => {} }), "cause is a function"],
  ]) {
    assert.throws(
      () => serializer.encode(value),
      new Errors.InvalidArgumentError(`Cannot store the value: ${message}`),
    );
  }
});

test("an unknown or malformed form stays data", () => {
  for (const form of [
    { $pawl: "Unheard" },
    { $pawl: "BigInt", value: "x" },
    { $pawl: "Map", value: [1] },
    { $pawl: 1 },
  ]) {
    assert.deepEqual(serializer.decode(JSON.stringify(form)), form);
  }
});
