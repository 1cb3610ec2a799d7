// The token goes to the server once. From then on a cookie that no script can read stands for it.
import { get, Problem, send } from "../api/http";
import { href, NAMESPACE } from "../navigation/location";
import { caller, type Token } from "./caller";

const SESSION = "/v1/session";
const RETRY_MS = 1000;

/** Resolves to false if the page is on its way to the token's own namespace. */
export async function identify(): Promise<boolean> {
  try {
    const answer = await get<Token & { open: boolean }>("/v1/whoami");
    const isNamed = new URLSearchParams(location.search).has("namespace");
    if (answer.namespaces?.includes(NAMESPACE) === false && !isNamed) {
      const query = Object.fromEntries(new URLSearchParams(location.search));
      location.replace(href(location.pathname, query, answer.namespaces[0]));
      return false;
    }
    caller.set(answer.open ? "open" : answer);
  } catch (error) {
    if (error instanceof Problem && error.isPassing) setTimeout(identify, RETRY_MS);
  }
  return true;
}

/** These load the page again, so nothing that one token has read is shown to the next. */
export async function logIn(token: string) {
  await send("POST", SESSION, undefined, { Authorization: `Bearer ${encodeURIComponent(token)}` });
  // A browser that drops the cookie would otherwise show the form again, with no word of why.
  await get("/v1/whoami").catch((error) => {
    throw error instanceof Problem && error.status === 401 ? new Error("The browser has refused the cookie.") : error;
  });
  location.reload();
}

export async function logOut() {
  await send("DELETE", SESSION);
  location.reload();
}
