import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT, run, startServer } from "../support/index.mjs";
import { countsOf } from "../support/shortcuts.mjs";

test("the on-call story: 490 instances get stuck, and all finish with no task run twice", async (t) => {
  const api = (await startServer(t)).in("story");
  const { code, stdout, stderr } = await run(process.execPath, [join(ROOT, "examples/on-call/run.js")], {
    env: api.env,
  });
  assert.equal(code, 0, stderr);
  const [, , warning, outage, firstFix, fix, recovery] = stdout.split(/^== .* ==$/m);
  assert.match(warning, /490 instances began on other code[^]*changes\.js:\d+[^]*exit status 1/);
  assert.match(outage, /^490 × ModifiedDecider: .* the history has a wait, but the code asked for task AddToCrm\.$/m);
  assert.match(firstFix, /10 instances began before there were versions[^]*build faulty \(10\)[^]*exit status 1/);
  assert.match(firstFix, /new code +task AddToCrm\("late-\d+@example.com","low"\)/);
  assert.match(firstFix, /_v1", …\).*\n.*_faulty", …\).*\n.*_v2", …\)/);
  assert.match(fix, /Checked 500 open instances .*: all fit[^]*exit status 0/);
  assert.deepEqual(recovery.trim().split("\n"), [
    "Dry run: 490 of 490 replay cleanly on the agents now connected.",
    "490 completed on CustomerAcquisitionWorkflow_v1",
    "10 completed on CustomerAcquisitionWorkflow_faulty",
    "200 completed on CustomerAcquisitionWorkflow_v2",
    `${490 * 3 + 210 * 4} tasks ran, 0 of them a second time.`,
  ]);
  assert.deepEqual(await countsOf(api, "CustomerAcquisitionWorkflow"), { completed: 700 });
  assert.deepEqual(await api.list("/v1/incidents"), []);
});
