// Versions by name: `X_v2` is version 2 of `X`.
import { InvalidArgumentError } from "../errors";

export function versioner(name: string): { name: string; canonical: string; version: string | null } {
  const [, canonical = name, version = null] = /^(.+)_(v\d+)$/.exec(name) ?? [];
  return { name, canonical, version };
}

/** A name with no version counts as version 0. */
const rank = (name: string) => Number(versioner(name).version?.slice(1) ?? 0);

/** The tasks or the workflows that have been defined, by their canonical names. */
export class Families<Member extends { readonly name: string }> {
  readonly #families = new Map<string, Member[]>();

  constructor(
    readonly kind: string,
    readonly registry: ReadonlyMap<string, unknown>,
  ) {}

  /** Gives its family, oldest first. */
  add(member: Member): readonly Member[] {
    const { name, canonical } = versioner(member.name);
    const family = this.#families.get(canonical);
    const twin = family?.find((other) => rank(other.name) === rank(name));
    if (twin && twin.name !== name)
      throw new InvalidArgumentError(`${name} and ${twin.name} are both version ${rank(name)} of ${canonical}`);
    const taken = family
      ? name !== canonical && this.registry.has(name)
      : [name, canonical].some((each) => this.registry.has(each));
    if (twin || taken)
      throw new InvalidArgumentError(
        `A ${this.kind} named "${this.registry.has(name) ? name : canonical}" is defined already`,
      );
    const members = [...(family ?? []), member].sort((a, b) => rank(a.name) - rank(b.name));
    this.#families.set(canonical, members);
    return members;
  }
}
