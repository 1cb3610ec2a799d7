import { scopes } from "../scope";
import { active } from "./activation";
import type { Execution } from "./execution";

export type Method = (this: unknown, ...args: unknown[]) => unknown;

/** The instance whose code is calling, if it is that instance's turn. */
export function running(): Execution | undefined {
  return active && scopes.getStore() === active ? active : undefined;
}

/** Makes a method do something else in a workflow, and gives the original. */
export function replace(
  owner: object,
  name: string,
  inWorkflow: (execution: Execution, ...call: Parameters<Method>) => unknown,
): Method {
  const methods = owner as Record<string, Method>;
  const original = methods[name] as Method;
  const replacement: Method = function (...args) {
    const execution = running();
    return execution ? inWorkflow(execution, ...args) : original.apply(this, args);
  };
  methods[name] = Object.assign(Object.defineProperty(replacement, "name", { value: name }), original);
  return original;
}
