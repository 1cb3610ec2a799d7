import { join } from "node:path";
import { home, npmFolders, npmVersion } from "../../lib/installed.js";

const SERVER = join(home, `node_modules/@restatedev/restate-server-linux-${process.arch}/bin/restate-server`);
const INGRESS = 8080;
const ADMIN = 9070;

const launchServer = ({ launch }) =>
  launch("server", SERVER, ["--no-logo", "--config-file", join(import.meta.dirname, "restate.toml")]);

export default {
  name: "restate",
  installed: () => npmFolders("@restatedev/restate-server", "@restatedev/restate-sdk"),
  version: () => `${npmVersion("@restatedev/restate-server")}, SDK ${npmVersion("@restatedev/restate-sdk")}`,

  async startServer({ launch, request, retry }) {
    launchServer({ launch });
    await retry(() => request(ADMIN, "/deployments"));
    await retry(() => request(INGRESS, "/restate/health"));
  },

  async start({ launch, request, retry, pids, stop }) {
    launchServer({ launch });
    launch("worker", process.execPath, [join(import.meta.dirname, "worker.js")], { env: { RESTATE_LOGGING: "ERROR" } });
    await retry(() => request(ADMIN, "/deployments", { uri: "http://127.0.0.1:9080" }));
    await retry(() => request(INGRESS, "/chain/ready/run/send", { value: 0, steps: 0 }));
    return {
      run: (workflow, id, input) => request(INGRESS, `/${workflow}/${id}/run`, input),
      submit: (workflow, id, input) => request(INGRESS, `/${workflow}/${id}/run/send`, input),
      signal: (id, event) => request(INGRESS, `/wait/${id}/signal`, event),
      result: (id) => request(INGRESS, `/restate/workflow/wait/${id}/attach`),
      pids,
      stop,
    };
  },
};
