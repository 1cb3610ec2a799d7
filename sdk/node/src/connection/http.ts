import { get as getPlain, type IncomingMessage } from "node:http";
import { get as getSecure } from "node:https";
import { text } from "node:stream/consumers";
import { refusal } from "./refusal";
import { credentials, type Settings } from "./settings";
import { judgeFailure, trustOptions } from "./trust";

const SILENCE_MS = 300_000;

/** Resolves to the body of a good answer. `fetch` would not do, since it cannot be given an authority. */
export async function get(url: string, settings: Settings, target: string): Promise<string> {
  const options = { headers: credentials(settings), timeout: SILENCE_MS, ...trustOptions(url, settings.caFile) };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const request = (url.startsWith("https:") ? getSecure : getPlain)(url + target, options, resolve);
    request.on("timeout", () => request.destroy(new Error("it has fallen silent")));
    request.on("error", (error) => reject(judgeFailure(url, error)));
  });
  const body = await text(response);
  if (response.statusCode !== 200) throw refusal(response, body, settings);
  return body;
}
