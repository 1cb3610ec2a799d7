// The two calls of an external-task worker whose step, as everywhere, adds 1 to `value`.
import { integer } from "./client.js";

/** No agent serves it. */
export const TOPIC = "outside";

const workerId = "bench";
const FETCH = {
  workerId,
  maxTasks: 100,
  asyncResponseTimeout: 30_000,
  topics: [{ topicName: TOPIC, lockDuration: 600_000, variables: ["value"] }],
};

export const fetchTasks = (rest) => rest.post("/external-task/fetchAndLock", FETCH);

export const completeTask = (rest, { id, variables }) =>
  rest.post(`/external-task/${id}/complete`, { workerId, variables: { value: integer(variables.value.value + 1) } });
