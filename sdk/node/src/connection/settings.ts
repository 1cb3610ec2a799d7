import { resolve } from "node:path";
import { InvalidArgumentError } from "../errors";
import { checkName } from "../limits";
import { checkAuthorities } from "./trust";

/** Each of these replaces the environment variable of the same meaning. */
export interface ClientOptions {
  /** `PAWL_URL`: one address, or several separated by commas. */
  url?: string;
  /** `PAWL_NAMESPACE` */
  namespace?: string;
  /** `PAWL_TOKEN` */
  token?: string;
  /** `PAWL_CA_FILE`: a PEM file of the authorities to trust for `https`, in place of Node's own. */
  caFile?: string;
  /** `PAWL_TIMEOUT`: seconds for which a call is repeated while no server takes it. */
  timeout?: number;
}

/** @internal */
export interface Choices extends ClientOptions {
  /** The token that was given to Zenaton's client. One of Pawl's own goes before it. */
  zenatonToken?: string;
}

export interface Settings {
  urls: string[];
  namespace: string;
  /** No namespace was named, so the server takes the token's own if it has only one. */
  followsToken?: boolean;
  token?: string;
  caFile?: string;
  timeout?: number;
}

/** @internal The namespace that keeps one Zenaton application's environment apart. */
export function zenatonNamespace(appId?: string | null, appEnv?: string | null): string | undefined {
  return appId && appEnv ? `${appId}.${appEnv}` : undefined;
}

/** @internal The headers that say who asks. */
export function credentials({ namespace, followsToken, token }: Settings): Record<string, string> {
  return {
    // Node writes headers as Latin-1, and the server reads them as UTF-8.
    ...(!followsToken && { "Pawl-Namespace": Buffer.from(namespace).toString("latin1") }),
    ...(token && { Authorization: `Bearer ${token}` }),
  };
}

function checkUrl(text: string): string {
  const url = text.trim().replace(/\/+$/, "");
  if (url.includes("@")) {
    throw new InvalidArgumentError("The server's address (PAWL_URL) takes no user or password. Use PAWL_TOKEN");
  }
  if (/^https?:\/\//.test(url) && URL.canParse(url)) return url;
  throw new InvalidArgumentError(`The server's address (PAWL_URL) must be like http://127.0.0.1:7295, not "${text}"`);
}

function checkToken(given: unknown): string | undefined {
  const token = typeof given === "string" ? given.trim() : undefined;
  if (token !== undefined && /^[ -~]*$/.test(token)) return token || undefined;
  throw new InvalidArgumentError("The token (PAWL_TOKEN) must be printable ASCII");
}

/** @internal */
export function resolveSettings(options: Choices): Settings {
  const { env } = process;
  const timeout = options.timeout ?? (env.PAWL_TIMEOUT ? Number(env.PAWL_TIMEOUT) : undefined);
  if (timeout !== undefined && !(timeout >= 0)) {
    throw new InvalidArgumentError("The timeout (PAWL_TIMEOUT) must be a number of seconds");
  }
  const namespace =
    options.namespace ?? zenatonNamespace(env.ZENATON_APP_ID, env.ZENATON_APP_ENV) ?? env.PAWL_NAMESPACE;
  const urls = (options.url || env.PAWL_URL || "http://127.0.0.1:7295").split(",").map(checkUrl);
  const authorities = options.caFile || env.PAWL_CA_FILE;
  const caFile = authorities && urls.some((url) => url.startsWith("https:")) ? resolve(authorities) : undefined;
  if (caFile) checkAuthorities(caFile);
  const token = checkToken(options.token ?? (env.PAWL_TOKEN || options.zenatonToken || env.ZENATON_API_TOKEN || ""));
  return {
    urls,
    namespace: checkName(namespace || "default", "The namespace"),
    followsToken: !namespace && token !== undefined,
    token,
    caFile,
    timeout,
  };
}
