// Makes the store of tokens for a new format: node make.mjs N.db.gz. The tokens themselves go into N.json.
import { writeFileSync } from "node:fs";
import { startSqliteServer } from "../../../support/index.mjs";
import { freeze } from "../freeze.mjs";

const endings = [];
const server = await startSqliteServer({ after: (ending) => endings.push(ending) }, { secured: true });
const [client, revoked] = [await server.as("client", ["shop"], { name: "till" }), await server.as("viewer")];
await server.request("DELETE", `/v1/tokens/${revoked.tokenId}`);
await client.post("/v1/schedules", { name: "yearly", workflow: "Order", cron: "0 0 1 1 *" });
const tokens = { admin: server.token, client: client.token, revoked: revoked.token };
await freeze(server, process.argv[2]);
writeFileSync(process.argv[2].replace(".db.gz", ".json"), `${JSON.stringify(tokens, null, 2)}\n`, { flag: "wx" });
for (const ending of endings) await ending();
