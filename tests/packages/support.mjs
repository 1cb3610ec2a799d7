// The README's first workflow, played as a user would type it.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defer, Process, ROOT, run, tempDir, until } from "../support/index.mjs";

export const read = (...path) => readFileSync(join(...path), "utf8");

const NPM = { npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_fund: "false" };
/** Nothing leads from it to the checkout's programs or packages. */
export const environment = (prefix) => ({
  ...NPM,
  PATH: `${prefix}/bin:${process.env.PATH}`,
  PIP_NO_COMPILE: "0", // pip reads this one the wrong way round.
  PYTHONPATH: "",
  MAKEFLAGS: "",
  MAKELEVEL: "0",
});

/** Gives what `script` prints. It gets `args` as $1 and so on. */
export async function shell(script, options, ...args) {
  const { code, stdout, stderr } = await run("bash", ["-ec", script, "bash", ...args], options);
  assert.equal(code, 0, `${script}\n${stdout}${stderr}`);
  return stdout.trim();
}

export function background(t, command, options) {
  const process = new Process("bash", ["-c", `exec setsid ${command}`], options);
  // npx does not pass every signal on.
  defer(t, () =>
    process.running ? run("bash", ["-c", `kill -KILL -- -${process.pid}`]).then(() => process.exited) : null,
  );
  return process;
}

/** The URL of a repository with the working tree as it is now, whether or not that is in git. */
export async function snapshot(t) {
  const repository = join(tempDir(t), "pawl.git");
  const script = `
    git init --quiet --bare "$1"
    export GIT_DIR=$1 GIT_WORK_TREE=$PWD GIT_INDEX_FILE=$1/index
    git -c core.compression=0 add --all
    git -c user.name=test -c user.email=test@pawl.invalid -c commit.gpgSign=false -c gc.auto=0 -c maintenance.auto=false \\
      commit --quiet --no-verify --message snapshot`;
  await shell(script, { cwd: ROOT }, repository);
  return `file://${repository}`;
}

function readmeSection(title) {
  const text = read(ROOT, "README.md").split(`\n## ${title}\n`)[1].split("\n## ")[0];
  const [block, code, file] = /```\w+\n((?:\/\/|#) (\S+)\n[^]*?)```/.exec(text);
  const [install, ...commands] = text.replace(block, "").match(/(?<=^ {4}).+/gm);
  return { text, install, file, code, commands };
}

const node = readmeSection("A first workflow");
const python = readmeSection("The same in Python");
const [SERVE, AGENT] = node.commands.filter((line) => line.endsWith(" &")).map((line) => line.slice(0, -2));
const CALLS = node.commands.filter((line) => !line.endsWith(" &"));
export const README = {
  node: { ...node, agent: AGENT },
  python: { ...python, agent: /Run `(python .+?)`/.exec(python.text)[1] },
};

/** Runs the README's line that installs the SDK, with `source` in place of the path that it names. */
export function installSdk(language, { cwd, prefix }, source) {
  const line = README[language].install.replace(/\/usr\/local(\S+)/, (_, path) => (source ? '"$1"' : `"$1"${path}`));
  return shell(line, { cwd, env: environment(prefix) }, source ?? prefix);
}

/** Starts an order and ships it with `commands`, of which the last shows it. */
export async function playOrder(options, commands = CALLS) {
  await shell(commands.slice(0, -1).join("\n"), options);
  const shown = await until(async () => /completed[^]*/.exec(await shell(commands.at(-1), options)));
  assert.match(shown[0], /"receipt":"receipt for 120","late":false/);
}

/** Gives the options with which a command reaches the server. It and the agent run until `t` ends. */
export async function playFirstWorkflow(t, language, { cwd, prefix }) {
  const { file, code, agent } = README[language];
  writeFileSync(join(cwd, file), code);
  const env = environment(prefix);
  env.PATH = `${cwd}/.venv/bin:${env.PATH}`;
  const server = background(t, SERVE, { cwd: tempDir(t), env: { ...env, PAWL_LISTEN: "127.0.0.1:0" } });
  const [, url] = await server.printed(/listening on (\S+)/);
  const options = { cwd, env: { ...env, PAWL_URL: url } };
  // Were the SDK missing, npx would ask the registry for it.
  await background(t, agent, { cwd, env: { ...options.env, npm_config_offline: "true" } }).printed(
    /serving 1 workflow/,
    "stderr",
  );
  await playOrder(options);
  return options;
}
