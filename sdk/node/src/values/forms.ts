// What the encoder and the decoder share. docs/values.md specifies the forms.

export const TAG = "$pawl";

/** The method by which one of the SDK's own objects gives the value that is stored in its place. */
export const STORED_AS = Symbol("storedAs");

export const TYPED_ARRAYS = new Map<string, new (buffer: ArrayBuffer) => ArrayBufferView>(
  [
    DataView,
    Int8Array,
    Uint8Array,
    Uint8ClampedArray,
    Int16Array,
    Uint16Array,
    Int32Array,
    Uint32Array,
    Float32Array,
    Float64Array,
    BigInt64Array,
    BigUint64Array,
  ].map((type) => [type.name, type]),
);

/** A job's input when that is not one plain argument: its arguments, and the data that `init` made, if it ran. */
export class Call {
  constructor(
    public args: unknown[],
    public data?: unknown,
  ) {}
}

/** A place in a value, as in `order.lines[2].format`. */
export function describePath(steps: (string | number)[]): string {
  const path = steps.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`)).join("");
  return path.replace(/^\./, "") || "it";
}
