import type { Value } from "../connection/protocol";
import { ExternalZenatonError, InvalidArgumentError } from "../errors";
import { callingWorkflow, scopes } from "../scope";
import { encode } from "../values/encode";
import { WorkflowContext } from "./context";

/** What an instance can be found by. Null and undefined stand for none. */
export type Attributes = Record<string, string | number | bigint | boolean | Date | null | undefined>;

/** @internal A copy that later changes do not reach. The server checks the names and the values. */
function copyAttributes(attributes: unknown): Attributes {
  if (typeof attributes !== "object" || attributes === null || Array.isArray(attributes))
    throw new InvalidArgumentError("The attributes must be an object");
  const copy = (value: unknown) => (value instanceof Date ? new Date(value.getTime()) : (value ?? null));
  return Object.fromEntries(Object.entries(attributes).map(([name, value]) => [name, copy(value)])) as Attributes;
}

/** @internal */
export function encodeAttributes(attributes: Attributes | undefined): Value {
  return attributes === undefined ? null : encode(copyAttributes(attributes), "the attributes", "copy");
}

/** Changes some of the calling workflow's attributes. It is no step, so it may be added to code that is running. */
export function setAttributes(changes: Attributes): void {
  const copy = copyAttributes(changes);
  const workflow = callingWorkflow();
  if (workflow) workflow.setAttributes(copy);
  else if (!(scopes.getStore()?.context instanceof WorkflowContext))
    throw new ExternalZenatonError("setAttributes() can be called only inside a workflow");
}
