export interface BusinessErrorOptions<Data> {
  code?: string | number;
  data?: Data;
  cause?: unknown;
}

/** @internal The stored form. `classes` names the subclasses that the error belongs to. */
export interface StoredBusinessError {
  name?: string;
  message?: string;
  code?: string | number;
  data?: unknown;
  cause?: unknown;
  classes?: string[];
  /** The attributes of an error that Python has raised. */
  fields?: object;
}

const restoredClasses = new WeakMap<object, string[]>();
const restoredFields = new WeakMap<object, object>();

/**
 * An expected failure, such as a declined card. A task that throws one is not retried: the workflow receives it.
 * A workflow that lets one out ends as `failed`.
 */
export class BusinessError<Data = unknown> extends Error {
  declare code?: string | number;
  declare data?: Data;

  constructor(message?: string, options: BusinessErrorOptions<Data> = {}) {
    super(message, options);
    Object.defineProperty(this, "name", { value: new.target.name, writable: true, configurable: true });
    if (options.code !== undefined) this.code = options.code;
    if (options.data !== undefined) this.data = options.data;
  }

  /** An error that has come through storage still belongs to the subclasses that it had, matched by name. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    if (Function.prototype[Symbol.hasInstance].call(this, value)) return true;
    return restoredClasses.get(value as object)?.includes(this.name) ?? false;
  }
}

function subclassNames(error: BusinessError): string[] {
  const names = [];
  let link = Object.getPrototypeOf(error) as object;
  for (; link !== BusinessError.prototype; link = Object.getPrototypeOf(link) as object) {
    names.push(link.constructor.name);
  }
  return names;
}

/** @internal */
export function storeBusinessError(error: BusinessError): StoredBusinessError {
  const stored: StoredBusinessError = { name: error.name, message: error.message };
  if (error.code !== undefined) stored.code = error.code;
  if (error.data !== undefined) stored.data = error.data;
  if (error.cause !== undefined) stored.cause = error.cause;
  const classes = restoredClasses.get(error) ?? subclassNames(error);
  if (classes.length > 0) stored.classes = classes;
  if (restoredFields.has(error)) stored.fields = restoredFields.get(error);
  return stored;
}

/** @internal What is left of a cause that cannot be stored. */
export function reduceCause(cause: unknown): Error {
  const { name, message, code } = Object(cause) as Record<string, unknown>;
  const reduced: Error & { code?: unknown } = new Error(typeof message === "string" ? message : "");
  if (typeof name === "string") reduced.name = name;
  if (typeof code === "string" || typeof code === "number") reduced.code = code;
  return reduced;
}

/** @internal */
export function restoreBusinessError(stored: unknown): BusinessError {
  const { name, message, code, data, cause, classes, fields } = (stored ?? {}) as StoredBusinessError;
  const error = new BusinessError(message, cause === undefined ? { code, data } : { code, data, cause });
  for (const [key, value] of Object.entries(fields ?? {})) if (!(key in error)) Object.assign(error, { [key]: value });
  if (name !== undefined) error.name = name;
  if (fields) restoredFields.set(error, fields);
  if (Array.isArray(classes)) restoredClasses.set(error, classes);
  return error;
}
