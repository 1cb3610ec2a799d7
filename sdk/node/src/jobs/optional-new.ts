/** A class that may be called with or without `new`. */
export interface OptionalNew<Args extends unknown[], Instance> {
  new (...args: Args): Instance;
  (...args: Args): Instance;
}

/** @internal Wraps a class, keeping its prototype and its static members. The caller states the type. */
export function optionalNew(name: string, Class: new (...args: never) => object): unknown {
  function make(...args: unknown[]): object {
    return new (Class as new (...args: unknown[]) => object)(...args);
  }
  make.prototype = Class.prototype as object;
  Object.defineProperty(Class, "name", { value: name });
  return Object.setPrototypeOf(Object.defineProperty(make, "name", { value: name }), Class);
}
