// Makes the calls that come on stdin, side by side, and prints their answers.
import { createInterface } from "node:readline";
import { BusinessError, CancelledError, Errors, instance, Workflow } from "pawl";

const CALLS = {
  async start({ workflow, key, input, inputFrom }) {
    const job = Workflow.remote(workflow)(inputFrom ? await instance(inputFrom).result() : input);
    return (await job.dispatch({ key })).id;
  },
  send: ({ id, workflow, key, name, data }) =>
    (id ? instance(id) : Workflow.remote(workflow).whereId(key)).send(name, data),
  query: ({ id, name }) => instance(id).query(name),
  update: ({ id, name, input }) => instance(id).update(name, input),
  result: ({ id }) => instance(id).result(),
  state: async ({ id }) => (await instance(id).status()).state,
  pause: ({ id }) => instance(id).pause(),
  resume: ({ id }) => instance(id).resume(),
  cancel: ({ id, reason }) => instance(id).cancel(reason),
  kill: ({ id }) => instance(id).kill(),
};

function describe(error) {
  if (error instanceof BusinessError) return { message: error.message, code: error.code, data: error.data };
  if (error instanceof CancelledError) return { cancelled: error.reason };
  if (error instanceof Errors.KilledError) return "killed";
  return error.code ?? String(error);
}

createInterface(process.stdin).on("line", async (line) => {
  const request = JSON.parse(line);
  const answer = await CALLS[request.do](request).then(
    (value) => ({ gives: value ?? null }),
    (error) => ({ fails: describe(error) }),
  );
  console.log(JSON.stringify({ call: request.call, ...answer }));
});
