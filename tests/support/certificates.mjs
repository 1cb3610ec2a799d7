// Private authorities, and certificates from them.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { tempDir } from "./cleanup.mjs";

const openssl = (args, input) => execFileSync("openssl", args, { input, stdio: "pipe" });
const ELLIPTIC = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"];

/** `path` is its certificate, and `pem` the text of that. Its files last until `t` ends. */
export class Authority {
  #folder;
  #key;
  #serial = 0;

  constructor(t, name = "authority") {
    this.#folder = tempDir(t);
    this.path = join(this.#folder, "ca.pem");
    this.#key = join(this.#folder, "ca.key");
    openssl(["req", "-x509", ...ELLIPTIC, "-nodes", "-subj", `/CN=${name}`, "-keyout", this.#key, "-out", this.path]);
    this.pem = readFileSync(this.path, "utf8");
  }

  /** Gives the paths `cert` and `key`, and the certificate's `name`. With `days: -1` it has expired. */
  issue({ hosts = "IP:127.0.0.1", days = 2, rsa = false } = {}) {
    const name = `server-${++this.#serial}`;
    const [cert, key] = ["pem", "key"].map((ending) => join(this.#folder, `${name}.${ending}`));
    const subject = ["-subj", `/CN=${name}`, "-addext", `subjectAltName=${hosts}`];
    const request = openssl([
      "req",
      ...(rsa ? ["-newkey", "rsa:2048"] : ELLIPTIC),
      "-nodes",
      ...subject,
      "-keyout",
      key,
    ]);
    const signer = ["-CA", this.path, "-CAkey", this.#key, "-set_serial", String(this.#serial)];
    openssl(["x509", "-req", ...signer, "-days", String(days), "-copy_extensions", "copy", "-out", cert], request);
    return { name, cert, key };
  }

  /** The options of a Server that serves HTTPS. */
  serving({ cert, key } = this.issue(), args = []) {
    return { ca: this.pem, args: ["--tls-cert", cert, "--tls-key", key, ...args] };
  }
}
