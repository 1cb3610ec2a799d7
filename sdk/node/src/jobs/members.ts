import { types } from "node:util";
import { InvalidArgumentError } from "../errors";
import { hasPrivateMembers } from "../values/hidden-state";

/** `Object.prototype`, also that of another realm, as under Jest. */
const isRoot = (link: object) => Object.hasOwn(link, "isPrototypeOf");

const isClass = (value: unknown) => Object.getOwnPropertyDescriptor(value, "prototype")?.writable === false;

/** Own and inherited members, of which the nearest wins. */
function collect(label: string, definition: object): Record<string, unknown> {
  const members = Object.create(null) as Record<string, unknown>;
  let link: object | null = definition;
  for (; link && !isRoot(link); link = Object.getPrototypeOf(link) as object | null) {
    for (const [key, descriptor] of Object.entries(Object.getOwnPropertyDescriptors(link))) {
      if (key in members || key === "constructor") continue;
      if (descriptor.enumerable || typeof descriptor.value === "function") members[key] = Reflect.get(definition, key);
      else if (!("value" in descriptor)) {
        throw new InvalidArgumentError(`"${key}" of ${label} is a getter or setter. Make it a method or a field`);
      }
    }
  }
  return members;
}

/** Gives a definition's members, whether it is one function or an object with `handle`. */
export function membersOf(label: string, definition: unknown, takesGenerator = false): Record<string, unknown> {
  const object = typeof definition === "function" ? { handle: definition } : definition;
  if (typeof object !== "object" || object === null) {
    throw new InvalidArgumentError(`${label} must be defined by a function or an object`);
  }
  if (hasPrivateMembers(object)) {
    throw new InvalidArgumentError(`${label} cannot have #private members: in its methods, \`this\` is the job's data`);
  }
  const members = collect(label, object);
  const { handle } = members;
  if (typeof handle !== "function") throw new InvalidArgumentError(`${label} needs a handle function`);
  if (isClass(handle)) throw new InvalidArgumentError(`${label} is defined by a class. Pass an instance of it`);
  if (!takesGenerator && types.isGeneratorFunction(handle)) {
    throw new InvalidArgumentError(
      `${label} is defined by a generator, which only workflow() takes. Use an async function`,
    );
  }
  return members;
}

export function sourceOf(members: Record<string, unknown>): string {
  const functions = Object.values(members).filter((member) => typeof member === "function");
  return functions.map((member) => Function.prototype.toString.call(member)).join("\n");
}

/** Whether the source of a definition's functions shows that they read a member. */
export function readsFromThis(members: Record<string, unknown>, name: string): boolean {
  const self = String.raw`\b(?:_?this\d*|self|that)`;
  const reading = String.raw`${self}\s*(?:\??\.\s*|\[["'])${name}\b|\b${name}\b[^{}]{0,200}\}\s*=\s*${self}\b`;
  return new RegExp(reading).test(sourceOf(members));
}
