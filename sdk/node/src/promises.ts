/** Turns a throw into a rejection, without the extra promises of an async function. */
export function rejecting<T>(action: () => Promise<T>): Promise<T> {
  try {
    return action();
  } catch (error) {
    return Promise.reject(error as Error);
  }
}

/** Code that must not go on is given this to wait for. */
export const forever = () => new Promise<never>(() => undefined);

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as Partial<PromiseLike<unknown>> | null | undefined)?.then === "function";
}

/** Runs `action` on each item, at most `limit` at once. Items are taken only as they are needed. */
export async function forEachAtOnce<T>(
  items: IterableIterator<T> | AsyncIterableIterator<T>,
  limit: number,
  action: (item: T) => Promise<void>,
): Promise<void> {
  const work = async () => {
    for await (const item of items) await action(item);
  };
  await Promise.all(Array.from({ length: limit }, work));
}
