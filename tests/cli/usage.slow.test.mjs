import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { commandLine } from "./pawl.mjs";

const pawl = commandLine({});
const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

test("the binary, the SDK and the API's document have one version", async () => {
  const version = await pawl.text("--version");
  assert.equal(JSON.parse(read("sdk/node/package.json")).version, version);
  assert.equal(JSON.parse(read("src/api/openapi.json")).info.version, version);
});

test("every command has help, and the manual has each client command's options", async () => {
  const commands = [...(await pawl.text("--help")).matchAll(/^ {2}([a-z]+(?: [a-z-]+)?) {2}/gm)].map(
    ([, name]) => name,
  );
  assert.ok(commands.includes("serve") && commands.includes("start"));
  const manual = read("docs/cli.md");
  for (const command of commands.filter((name) => name !== "serve")) {
    const help = await pawl.text(...command.split(" "), "--help");
    assert.match(help, new RegExp(`pawl ${command} `));
    for (const [option] of help.matchAll(/--[a-z-]+/g)) assert.ok(manual.includes(option), `${command} ${option}`);
  }
});

const MISTAKES = [
  [[], /Usage: pawl COMMAND/],
  [["launch"], /no command "launch"/],
  [["start"], /WORKFLOW is missing/],
  [["start", "A", "B"], /unexpected argument "B"/],
  [["start", "A", "--colour"], /--colour/],
  [["start", "A", "--key"], /--key/],
  [["start", "A", "--input", '{"a":\n}'], /--input: not JSON at line 2/],
  [["start", "A", "--input", '1, "key": "smuggled"'], /--input: not JSON/],
  [["start", "A", "--input", ""], /--input: not JSON/],
  [["start", "A", "--input", "@no-such-file.json"], /cannot read no-such-file.json/],
  [["start", "A", "--idempotency-key", "a\r\nX-Extra: 1"], /control character/],
  [["list", "--namespace", "a\r\nX-Extra: 1"], /control character/],
  [["list", "--limit", "-1"], /--limit: "-1" is not a whole number/],
  [["list", "--url", "localhost:7295"], /not a server's URL/],
  [["list", "--url", "http://"], /not a server's URL/],
  [["list", "--url", ""], /not a server's URL/],
  [["show"], /by its ID, or by --workflow and --key/],
  [["kill", "--key", "k"], /by its ID, or by --workflow and --key/],
  [["pause", "1-1/kill?"], /not an instance's id/],
  [["send", "Go"], /by --instance, or by --workflow and --key/],
  [["send", "Go", "--instance", "1-1", "--start"], /--start needs --workflow/],
  [["send", "Go", "--workflow", "A", "--key", "k", "--input", "1"], /--input needs --start/],
  [["retry"], /say what to retry/],
  [["retry", "1-1", "--dry-run"], /--dry-run does not apply/],
  [["retry", "--all", "--step", "1"], /--step needs an instance/],
  [["retry", "--all", "--input", "1"], /--input needs an instance/],
  [["retry", "1-1", "--input", "1"], /--step is missing/],
  [["retry", "--dry-run", "--wait"], /nothing to --wait for/],
  [["kill"], /say what to kill/],
  [["kill", "--yes"], /say what to kill/],
  [["kill", "1-1", "--dry-run"], /--dry-run does not apply/],
  [["pause", "--workflow", "A"], /--workflow and --all for the whole workflow/],
  [["resume", "--all"], /say what to resume/],
  [["pause", "--workflow", "A", "--key", "k", "--all"], /--all does not apply/],
  [["skip", "1-1"], /--step is missing/],
  [["restart", "1-1"], /--step is missing/],
  [["deadline", "1-1", "--step", "1"], /--until is missing/],
  ...["soon", "5", "1h30", "9999999w", "2030-02-30T00:00:00Z"].map((until) => [
    ["deadline", "1-1", "--step", "1", "--until", until],
    /is not "now", a span/,
  ]),
  [["retry", "--all", "--per-second", "fast"], /not a number/],
];

for (const [args, message] of MISTAKES) {
  test(`${JSON.stringify(args)} is a usage error`, async () => {
    const { stdout, stderr } = await pawl.exits(2, ...args);
    assert.match(stderr, message);
    assert.equal(stdout, "");
  });
}
