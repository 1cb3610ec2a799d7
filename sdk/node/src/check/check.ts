// pawl-agent --check: replays every open instance on the local code. It only reads.
import { Connection } from "../connection/connection";
import type { Ask } from "../connection/history";
import type { OpenInstance } from "../connection/protocol";
import type { Settings } from "../connection/settings";
import { workflows } from "../jobs/registry";
import { forEachAtOnce } from "../promises";
import type { InstanceName } from "../workflow/replay";
import { examine } from "./examine";
import { Findings } from "./findings";
import { Progress } from "./progress";
import type { Report } from "./report";

/** Enough that the server reads histories while this process replays others. */
const AT_ONCE = 128;

async function* openInstances(ask: Ask, progress: Progress): AsyncGenerator<InstanceName> {
  let cursor: unknown = null;
  do {
    const [page, next = null, total] = (await ask(["open", 0, cursor])) as [OpenInstance[], unknown, number];
    if (cursor === null) progress.begin(total);
    for (const [id, workflow, version = null] of page) yield { id, workflow, version };
    cursor = next;
  } while (cursor !== null);
}

/** Checks the instances of the workflows that `selected` names. Rejects if the server cannot be read. */
export async function check(settings: Settings, selected: ReadonlySet<string>): Promise<Report> {
  const connection = new Connection(settings);
  const ask: Ask = (request) => connection.ask(request, "limited");
  const findings = new Findings();
  const progress = new Progress();
  try {
    await forEachAtOnce(openInstances(ask, progress), AT_ONCE, async (name) => {
      if (selected.has(name.workflow)) findings.add(await examine(name, ask));
      else findings.skip(name, workflows.has(name.workflow) ? "excluded" : "undefined");
      progress.advance(findings.misfit);
    });
  } finally {
    progress.end();
  }
  return findings.report(settings.namespace, selected);
}
