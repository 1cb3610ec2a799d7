import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { connect } from "../support/peer.mjs";

export const statusOf = async (api) => (await api.request("GET", "/v1/whoami")).status;

/** Opens one of each thing that lasts. `ended()` resolves once the server has ended them all for want of a token. */
export async function holdOpen(t, api) {
  // These go first, so they are waiting by the time that the other two have been answered.
  const fetch = { workerId: "w", maxTasks: 1, asyncResponseTimeout: 1_800_000 };
  const waits = [
    api.request("POST", "/v1/tasks/poll", { body: { names: ["Polled"], wait: 3600 } }),
    api.request("POST", "/engine-rest/external-task/fetchAndLock", {
      body: { ...fetch, topics: [{ topicName: "Fetched", lockDuration: 1000 }] },
    }),
  ];
  const peer = await connect(t, api);
  const [stream] = await once(get(`${api.url}/v1/live`, { headers: api.headers }), "response");
  assert.equal(stream.statusCode, 200);
  const cut = new Promise((resolve) =>
    stream
      .on("error", () => {})
      .on("close", resolve)
      .resume(),
  );
  return {
    async ended() {
      assert.deepEqual((await peer.take("error")).slice(0, 3), [0, 401, "unauthorized"]);
      assert.equal(await peer.closed, 1008);
      const [poll, fetched] = await Promise.all(waits);
      assert.deepEqual([poll.status, fetched.status, fetched.body.type], [401, 401, "AuthenticationException"]);
      await cut;
    },
  };
}
