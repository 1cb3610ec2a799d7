import { format } from "node:util";
import { callingWorkflow } from "../scope";

/** Like console.log, but in a workflow it prints once the turn is stored, and never on a replay. */
export function log(...values: unknown[]): void {
  const workflow = callingWorkflow();
  if (workflow) workflow.log(() => format(...values));
  else console.log(...values);
}
