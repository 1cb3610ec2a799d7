// JSON.parse rounds a bare 9007199254740993, as HTTP clients and other languages write it.
import { TAG } from "./forms";

/** Written out, so that the search can skip ahead. It is many times quicker than the next. */
const MANY_DIGITS = new RegExp("\\d".repeat(16));
const MAY_HAVE_LONG_INTEGER = /(?:^|[\s,:[])-?\d{16}/;
const TOKEN = /\\.|"|[-+.\deE]{16,}/g;
const INTEGER = /^-?\d+$/;

/** Puts each integer that a number would print with other digits into a `BigInt` form. */
export function protectIntegers(text: string): string {
  if (!MANY_DIGITS.test(text) || !MAY_HAVE_LONG_INTEGER.test(text)) return text;
  let isInString = false;
  return text.replace(TOKEN, (token) => {
    if (token === '"') isInString = !isInString;
    const isRounded = !isInString && INTEGER.test(token) && String(Number(token)) !== token;
    return isRounded ? `{"${TAG}":"BigInt","value":"${token}"}` : token;
  });
}
