// Builds the manual's fragments of C into one agent.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { defer, Process, ROOT, run, startSqliteServer, tempDir } from "../support/index.mjs";
import { claim, start } from "../support/shortcuts.mjs";
import { assertAllNamed, commands, sampleNamed } from "./manual.mjs";

const [STEPS, VERSIONS] = ["docs/c.md: pawl_rethrow", "docs/c.md: Order_v1"];
/** By tests/libpawl. */
const PLAYED_ELSEWHERE = ["docs/c.md: /* agent.c", "docs/c.md: /* start.c"];

test("every sample has a player", () => assertAllNamed("c", [STEPS, VERSIONS, ...PLAYED_ELSEWHERE]));

test("the last version refunds an order that cannot be shipped", async (t) => {
  const cwd = tempDir(t);
  writeFileSync(
    join(cwd, "agent.c"),
    `#include <pawl.h>
    static json_t *order_v1(pawl_workflow *workflow, json_t *input) { return pawl_none(); }
    static json_t *order_v2(pawl_workflow *workflow, json_t *input) { ${sampleNamed(STEPS, "c").code} }
    int main(void) {
      pawl_agent *agent = pawl_agent_new(&(pawl_agent_options){0}, NULL);
      ${sampleNamed(VERSIONS, "c").code}
      return !pawl_agent_run(agent, NULL);
    }`,
  );
  const compile = commands.find(({ code }) => code.startsWith("cc ")).code;
  const env = { PKG_CONFIG_PATH: join(ROOT, "build/lib/pkgconfig") };
  const { code, stderr } = await run("sh", ["-c", `${compile} -Wall -Werror`], { cwd, env });
  assert.equal(code, 0, stderr);

  const api = await startSqliteServer(t);
  const agent = new Process(join(cwd, "agent"), [], { env: api.env });
  defer(t, () => agent.kill());
  const { id } = await start(api, "Order", { input: { total: 120 } });
  const report = (task, outcome, body) => api.post(`/v1/tasks/${task.id}/${outcome}`, body);
  await report(await claim(api, "Charge"), "complete", { result: "receipt-1" });
  await report(await claim(api, "Ship"), "fail", { business: true, message: "No stock" });
  const refund = await claim(api, "Refund");
  await report(refund, "complete", {});
  const { state, version, error } = await api.get(`/v1/instances/${id}?wait=60`);
  assert.deepEqual([refund.input, state, version, error.message], ["receipt-1", "failed", "Order_v2", "No stock"]);
});
