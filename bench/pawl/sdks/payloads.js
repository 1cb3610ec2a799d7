// Values of 100 bytes to 10 MB, from a client through a task and back, all in one SDK or all over plain HTTP.
import { createInterface } from "node:readline";
import { isDeepStrictEqual } from "node:util";
import { check, milliseconds } from "../../lib/load.js";
import { percentile } from "../../lib/statistics.js";
import { launchEchoClient, launchServer, serveIn } from "./launch.js";
import { SAMPLES } from "./samples.js";
import workflows from "./workflows.cjs";

const SIZES = { "100 B": 100, "1 KB": 1e3, "10 KB": 1e4, "100 KB": 1e5, "1 MB": 1e6, "10 MB": 1e7 };
const WARM_UP_ROUNDS = 100;

const roundsFor = (bytes) => (bytes < 1e5 ? 25 : bytes < 1e7 ? 5 : 1);

/** These three give a function that takes a value on its way, checks it, and gives the ms that it took. */
const inDriver = (echo) => async (value) => {
  let result;
  const elapsed = await milliseconds(async () => (result = await echo(value)));
  check("comparing the value", isDeepStrictEqual(result, value), true);
  return elapsed;
};

function inProcess(client) {
  const answers = createInterface(client.stdout)[Symbol.asyncIterator]();
  return async (value) => {
    client.stdin.write(`${JSON.stringify(value)}\n`);
    const { value: elapsed, done } = await answers.next();
    if (done) throw new Error("the client has ended; see its log");
    return Number(elapsed);
  };
}

function overHttp({ call }) {
  const work = async () => {
    const [task] = (await call("/v1/tasks/poll", { names: ["repeat"], wait: 60 })).items;
    await call(`/v1/tasks/${task.id}/complete`, { result: task.input });
  };
  return inDriver(
    async (input) => (await Promise.all([work(), call("/v1/tasks?wait=60", { name: "repeat", input })]))[1].result,
  );
}

async function connect(kit, way) {
  const node = await launchServer(kit);
  if (way === "HTTP") return overHttp(node);
  await serveIn(way, kit);
  if (way !== "Node") return inProcess(launchEchoClient(way, kit));
  return inDriver(async (value) => (await workflows.echo(value).dispatch()).result());
}

export default async function run({ kit, instances, report }, way) {
  const time = await connect(kit, way);
  for (const [kind, sample] of Object.entries(SAMPLES)) {
    for (let round = 0; round < WARM_UP_ROUNDS; round++) await time(sample(1000 + round));
    const medians = [];
    for (const [size, bytes] of Object.entries(SIZES).filter(([, bytes]) => bytes <= 10 * instances)) {
      const value = sample(bytes);
      const times = [];
      while (times.length < roundsFor(bytes)) times.push(await time(value));
      medians.push(percentile(times, 0.5));
      report(`${size} of ${kind} ms`, medians.at(-1));
    }
    report(`${kind}, the largest over a tenth of it`, medians.at(-1) / medians.at(-2));
  }
}
