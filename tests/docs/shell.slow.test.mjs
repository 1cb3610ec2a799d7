// Types the manual's commands, page by page, and starts a server on each of its settings files.
import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { after, test } from "node:test";
import { bpmn, decisionTable } from "../support/camunda.mjs";
import { Authority } from "../support/certificates.mjs";
import { freshStore, runningDatabase } from "../support/databases.mjs";
import { startAgent, startSqliteServer } from "../support/index.mjs";
import { addReceiver } from "../support/receiver.mjs";
import { failedTask, start } from "../support/shortcuts.mjs";
import { commands, isShell, sampleNamed, samples } from "./manual.mjs";
import { Terminal } from "./terminal.mjs";

/** Commands that other tests type. */
const PLAYED_ELSEWHERE = {
  "tests/packages": ({ page, code }) => page === "README.md" && !/\bmake\b|pawl init/.test(code),
  "tests/api/other-languages.slow.test.mjs": ({ page, language }) => page === "docs/other-languages.md" && language,
  "tests/docs/c.slow.test.mjs": ({ code }) => code.startsWith("cc "),
};

/** Commands that are not typed. references.slow.test.mjs checks their names and options. */
const ONLY_CHECKED = {
  "builds or installs": /^(make|sudo|git|npm|pip|scripts\/|createdb)/,
  "installs a project's packages, as tests/packages does": /pawl (init|dev)\b/,
  "is a synopsis": /\[--/,
  "needs another machine": /\bssh |^export PAWL_URL=.*(,|example\.com)|cassandra:|db1,db2/,
  "needs OpenSearch": /--search |search rebuild/,
  "waits for a person": /--inspect-brk|-m (pdb|debugpy)|on-call\/run\.js/,
  "starts a process for each core": /--processes auto/,
};
const showsDamage = ({ block }) => /^(differs|damaged) /m.test(block);

const BOOT = `${sampleNamed("docs/start.md: module.exports", "js").code}
  const { onQuery, onUpdate } = require("pawl");
  for (const name of ["Transcode", "Thumbnail"]) Task(name, async () => {});
  Workflow("Account", async (balance) => {
    onQuery("balance", () => balance);
    onUpdate("withdraw", (amount) => (balance -= amount));
    await new Wait("Close").execute();
  });`;
const MODEL = bpmn.straight("order", bpmn.userTask("Approve"));
const DECISION = decisionTable("discount", {
  inputs: { total: "integer" },
  outputs: { rate: "integer" },
  rules: [["-", "5"]],
});

const server = await startSqliteServer({ after });
const postgres = await runningDatabase({ after }, "postgres");
const authority = new Authority({ after });
const { cert, key } = authority.issue({ hosts: "IP:127.0.0.1" });

function openTerminal(t, api = server) {
  const terminal = new Terminal(t, api);
  terminal.write("boot.js", BOOT);
  terminal.write("boot.py", sampleNamed("README.md: # boot.py", "python").code);
  for (const folder of [".", "models"]) {
    terminal.write(`${folder}/order.bpmn`, MODEL);
    terminal.write(`${folder}/discount.dmn`, DECISION);
  }
  const files = { "cert.pem": cert, "fullchain.pem": cert, "node.pem": cert, "key.pem": key, "node.key": key };
  for (const [name, path] of Object.entries({ ...files, "nodes-ca.pem": authority.path }))
    copyFileSync(path, terminal.path(name));
  const stores = {};
  terminal.substitutes.push(
    [/postgresql:\/\/\S+/g, (url) => (stores[url] ??= `'${freshStore(postgres)}'`)],
    [/(\/var\/lib\/pawl|\/etc\/pawl|\/backups)\//g, `${terminal.cwd}/`],
    // These ask first, and here nobody can answer.
    [/^pawl (retention set|migrate) (?!.*--yes).*/, "$& --yes"],
  );
  return terminal;
}

await startAgent({ after }, server, "boot.js", openTerminal({ after }));
await start(server, "Account", { input: 0 });

const latest = async (api, key) => (await api.list(`/v1/instances?key=${key}`))[0];
const reaches = async (api, key, state) => api.untilInstance((await latest(api, key)).id, (run) => run.state === state);
const ship = (api, key) => api.post("/v1/events", { workflow: "Order", key, name: "Shipped" });
const stand = (terminal, pattern, replacement) => terminal.substitutes.unshift([pattern, replacement]);
const ownServer = (terminal) => terminal.type("pawl serve");

async function finishedOrder({ api }, key, attributes) {
  await ship(api, key);
  await start(api, "Order", { key, attributes, input: { total: 120, country: "DE" } });
  return (await reaches(api, key, "completed")).id;
}

async function receiver(terminal, t) {
  const { id, url } = await addReceiver(t, terminal.api);
  stand(terminal, /https:\/\/hooks\.example\.com\S*/, url);
  stand(terminal, / ID$/, ` ${id}`);
}

/**
 * What a page takes for granted. Each function runs before the first command that has its text, and each pattern must
 * match what the last such command prints. Every command must exit with 0.
 */
const SCENES = {
  "docs/agents.md": [["", (terminal) => (terminal.env.PAWL_NAMESPACE = "agents")]],
  "docs/backup.md": [
    ["pawl restore", /[1-9]\d* records? restored/],
    ["pawl check", /The store is sound/],
  ],
  "docs/cli.md": [
    ["pawl show", ({ api }) => reaches(api, "order-7", "completed")],
    ["pawl show", /"late":false/],
    ["pawl deploy", /decision +discount/],
    ["pawl incidents", ({ api }) => failedTask(api, "Mail", "No such host")],
    ["--dry-run", /would retry 1 incident/],
  ],
  "docs/ending.md": [
    ["", async (terminal) => stand(terminal, " ID ", ` ${(await start(terminal.api, "Account")).id} `)],
  ],
  "docs/http.md": [
    ["", ({ api }) => ship(api, "order-7")],
    ["/v1/instances", /"completed"/],
  ],
  "docs/moving.md": [
    ["pawl store verify", /The mirror is the same/],
    ["pawl cluster move", /have moved/],
  ],
  "docs/on-call.md": [
    [
      "",
      async (terminal) => {
        await terminal.type("pawl-agent --boot examples/on-call/fixed.js");
        const { id } = await start(terminal.api, "CustomerAcquisitionWorkflow", { input: "ada@example.com" });
        await terminal.api.untilInstance(id, ({ steps }) => steps >= 3);
        stand(terminal, " ID ", ` ${id} `);
      },
    ],
    ["pawl restart", /would go on with version CustomerAcquisitionWorkflow_v2/],
    ["pawl versions", /_v1 .* safe to delete/],
  ],
  "docs/operating.md": [
    ["", ownServer],
    ["", receiver],
  ],
  "docs/retention.md": [
    ["", async (terminal) => stand(terminal, /\b[0-9a-f]{32}-1/, await finishedOrder(terminal, "erased"))],
    ["cat ", (terminal) => terminal.write("archive/1.jsonl", '{"key": "order-7", "history": ["Started"]}\n')],
    ["cat ", /Started/],
  ],
  "docs/search.md": [
    ["", (terminal) => finishedOrder(terminal, "found")],
    ["", (terminal) => terminal.type("pawl deploy order.bpmn")],
    ["pawl list", /found/],
  ],
  "docs/server.md": [["", (terminal) => terminal.write("pawl.yaml", "log-format: json\n")]],
  "docs/start.md": [
    ["pawl start Order --key order-8", ({ api }) => reaches(api, "order-7", "completed")],
    ["pawl incidents", ({ api }) => reaches(api, "order-8", "stuck")],
    ["pawl incidents", /TaskFailed +Order/],
  ],
  "docs/talking.md": [
    ["", ({ api }) => start(api, "Account", { key: "ada", input: 100 })],
    ["pawl query", /^100$/m],
    ["pawl update", /^70$/m],
  ],
  "docs/testing.md": [["", (terminal) => finishedOrder(terminal, "order-7")]],
  "docs/watching.md": [["", receiver]],
};

const isElsewhere = (command) => Object.values(PLAYED_ELSEWHERE).some((plays) => plays(command));
const isChecked = (command) =>
  showsDamage(command) || Object.values(ONLY_CHECKED).some((rule) => rule.test(command.code));
const typed = commands.filter((command) => !isElsewhere(command) && !isChecked(command));

test("most commands are typed", (t) => {
  const elsewhere = commands.filter(isElsewhere).length;
  const checked = commands.length - typed.length - elsewhere;
  t.diagnostic(
    `${samples.filter(isShell).length} blocks: ${typed.length} commands here, ${elsewhere} lines elsewhere, ${checked} only checked`,
  );
  assert.ok(checked < typed.length);
});

for (const page of new Set([...typed.map(({ page }) => page), ...Object.keys(SCENES)]))
  test(page, async (t) => {
    const terminal = openTerminal(t);
    const own = typed.filter((command) => command.page === page);
    const cues = (SCENES[page] ?? []).map(([text, cue]) => {
      const matches = own.filter(({ code }) => code.includes(text));
      assert.notEqual(matches.length, 0, `${page} has no command with "${text}"`);
      return { cue, command: matches.at(cue instanceof RegExp ? -1 : 0) };
    });
    for (const command of own) {
      const due = cues.filter((each) => each.command === command).map(({ cue }) => cue);
      for (const prepare of due.filter((cue) => typeof cue === "function")) await prepare(terminal, t);
      const printed = await terminal.type(command.code);
      for (const pattern of due.filter((cue) => cue instanceof RegExp))
        assert.match(printed, pattern, `${command.code}\n${printed}`);
    }
    await terminal.stopServer();
  });

for (const { place, code } of samples.filter(({ language }) => language === "yaml"))
  test(`the settings at ${place} start a server`, async (t) => {
    const terminal = openTerminal(t);
    terminal.write("pawl.yaml", terminal.localise(code));
    await terminal.type("pawl serve --config pawl.yaml");
    assert.match(await terminal.type('curl --cacert nodes-ca.pem "$PAWL_URL/healthz"'), /ready/);
    await terminal.stopServer();
  });
