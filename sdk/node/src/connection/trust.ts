import { readFileSync } from "node:fs";
import { InvalidArgumentError, ZenatonError } from "../errors";
import { decodeText } from "../text-file";

/** The last good text of each file, so that one which is being replaced stops nothing. */
const known = new Map<string, string>();

/** A server whose certificate cannot be verified. Nothing was sent to it. */
export class UntrustedError extends ZenatonError {}

function readAuthorities(path: string): string {
  let fault = "it has no certificate in PEM format";
  try {
    const text = decodeText(readFileSync(path));
    if (text.includes("-----END CERTIFICATE-----")) known.set(path, text);
  } catch (error) {
    fault = (error as Error).message;
  }
  const text = known.get(path);
  if (text === undefined) throw new InvalidArgumentError(`Cannot use ${path} (PAWL_CA_FILE): ${fault}`);
  return text;
}

export function checkAuthorities(path: string): void {
  if (!known.has(path)) readAuthorities(path);
}

/** Options for a connection to `url`. No variable turns its verification off. */
export function trustOptions(url: string, caFile: string | undefined): { ca?: string; rejectUnauthorized?: true } {
  if (!url.startsWith("https:")) return {};
  return { ca: caFile === undefined ? undefined : readAuthorities(caFile), rejectUnauthorized: true };
}

/** Gives an UntrustedError for an error about the certificate, and any other as it is. */
export function judgeFailure(url: string, error: NodeJS.ErrnoException): Error {
  if (!/CERT|^UNABLE_TO_VERIFY|^INVALID_(CA|PURPOSE)$/.test(error.code ?? "")) return error;
  const advice = /SELF_SIGNED|UNABLE_TO/.test(error.code ?? "") ? ". Name its authority in PAWL_CA_FILE" : "";
  const message = `The certificate of ${url} is not trusted: ${error.message}${advice}`;
  return Object.assign(new UntrustedError(message), { code: "certificate" });
}
