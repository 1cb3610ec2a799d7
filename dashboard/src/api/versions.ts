// A version is null until an instance's first turn, and the workflow's own name if it began without versions.

export const namedVersions = (workflow: string, versions: (string | null)[]) =>
  versions.filter((version): version is string => version !== null && version !== workflow);

/** Instances with no version yet come and go all the time. At the end of a list they move nothing else. */
export const unchosenLast = <Item extends { version: string | null }>(items: Item[]) =>
  items.toSorted((a, b) => Number(a.version === null) - Number(b.version === null));
