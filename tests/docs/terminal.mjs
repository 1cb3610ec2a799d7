// A folder and an environment in which the manual's commands are typed, one after another.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { PYTHON } from "../conformance/languages.mjs";
import { AGENT_BIN, Api, defer, PAWL_BIN, Process, ROOT, run, tempDir } from "../support/index.mjs";

export class Terminal {
  /** Pairs of a pattern and its replacement, which point a command at what the test has made. */
  substitutes = [];
  #t;
  #server;

  constructor(t, api) {
    this.#t = t;
    this.cwd = tempDir(t);
    this.api = api;
    mkdirSync(this.path("bin"));
    symlinkSync(PAWL_BIN, this.path("bin/pawl"));
    symlinkSync(AGENT_BIN, this.path("bin/pawl-agent"));
    symlinkSync(join(ROOT, "examples"), this.path("examples"));
    this.write(".curlrc", "fail\nsilent\nshow-error\n");
    this.env = {
      ...api.env,
      PATH: [this.path("bin"), dirname(PYTHON), process.env.PATH].join(":"),
      NODE_PATH: join(ROOT, "node_modules"),
      CURL_HOME: this.cwd,
      PAWL_LISTEN: "127.0.0.1:0",
      no_proxy: "*",
    };
  }

  path(name) {
    return join(this.cwd, name);
  }

  write(name, text) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), text);
  }

  /** Fails if an address is left that is not the test's own. */
  localise(text) {
    const substitutes = [
      ...this.substitutes,
      [/(?<=listen:? )\S+/g, "127.0.0.1:0"],
      [/(https?:\/\/)?(localhost|127\.0\.0\.1):7295/g, this.env.PAWL_URL],
      [/^npx /, ""],
    ];
    const local = substitutes.reduce((result, [pattern, replacement]) => result.replace(pattern, replacement), text);
    assert.doesNotMatch(local, /:\/\/(?!(\S*@)?127\.0\.0\.\d+:)/, "A sample may reach only the test's own servers");
    return local;
  }

  /** Resolves to what it prints. A server or an agent is left running, and later commands go to the latest server. */
  async type(typed) {
    const command = this.localise(typed).replace(/ &$/, "");
    if (command.startsWith("pawl serve")) return this.#serve(command);
    if (/pawl[-.]agent (?!.*--(check|replay))/.test(command))
      return (await this.#start(command).printed(/serving.*/, "stderr"))[0];

    const script = `${command}\nenv -0 >"$CURL_HOME/.environment"`;
    const { code, stdout, stderr } = await run("bash", ["-eo", "pipefail", "-c", script], this);
    assert.equal(code, 0, `${command}\n${stdout}${stderr}`);
    for (const [, name, value] of readFileSync(this.path(".environment"), "utf8").matchAll(
      /(?:^|\0)(PAWL_\w+)=([^\0]*)/g,
    ))
      this.env[name] = value;
    return stdout + stderr;
  }

  async stopServer() {
    if (!this.#server?.running) return;
    const { code, stderr } = await this.#server.stop();
    assert.equal(code, 0, stderr);
  }

  #start(command) {
    const process = new Process("bash", ["-c", `exec ${command}`], this);
    defer(this.#t, () => process.kill());
    return process;
  }

  async #serve(command) {
    await this.stopServer();
    this.#server = this.#start(command);
    const [line, url] = await this.#server.printed(/listening on (\S+)/);
    this.env.PAWL_URL = url;
    this.api = new Api({ urls: [url], address: url });
    return line;
  }
}
