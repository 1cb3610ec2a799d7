// Deploying large models of several shapes, and taking an instance through each.
import { atSizes } from "../growth.js";
import { check, medianOf, milliseconds } from "../load.js";
import { createClient, integer } from "./client.js";
import { range } from "./models.js";
import { completeTask, fetchTasks, TOPIC } from "./worker.js";
import { boundary, chain, compute, drawnModel, END, external, flow, START, when } from "./xml.js";

const MOST_ELEMENTS = 50_000;
const DEPTH = 20;

const add = (id) => compute(id, "value", "value + 1");

function sequence(elements) {
  const tasks = range(elements / 2 - 1).map((n) => add(`task${n}`));
  return { parts: chain([START, ...tasks, END]), value: tasks.length };
}

/** `conditionOf(n, branches)` guards a branch, and `taken(branches)` of them run. */
const gateway = (kind, conditionOf, taken) => (elements) => {
  const branches = Math.floor(elements / 3) - 2;
  const branch = (n) => [
    add(`task${n}`),
    flow("split", `task${n}`, conditionOf(n, branches)),
    flow(`task${n}`, "join"),
  ];
  const ends = [...chain([START, `<${kind} id="split"/>`]), ...chain([`<${kind} id="join"/>`, END])];
  return { parts: [...ends, ...range(branches).flatMap(branch)], value: taken(branches) };
};

/** A row of subprocesses, each of which goes down DEPTH levels with a task on each. */
function nested(elements) {
  const level = (id, depth) => {
    const inner = depth < DEPTH ? [level(id, depth + 1)] : [];
    const name = `${id}_${depth}`;
    const nodes = [`<startEvent id="s${name}"/>`, add(`t${name}`), ...inner, `<endEvent id="e${name}"/>`];
    return `<subProcess id="p${name}">${chain(nodes).join("")}</subProcess>`;
  };
  const towers = range(Math.ceil(elements / (7 * DEPTH))).map((n) => level(n, 1));
  return { parts: chain([START, ...towers, END]), value: towers.length * DEPTH };
}

/** A row of external tasks, each with a timer, a message and an error on its boundary. */
function guarded(elements) {
  const ids = range(Math.floor(elements / 8)).map((n) => `task${n}`);
  const events = Object.entries({
    late: "<timerEventDefinition><timeDuration>P1D</timeDuration></timerEventDefinition>",
    gone: '<messageEventDefinition messageRef="message"/>',
    failed: "<errorEventDefinition/>",
  });
  const guards = (id) => events.flatMap(([name, event]) => [boundary(id + name, id, event), flow(id + name, "end")]);
  const row = chain([START, ...ids.map((id) => external(id, TOPIC)), END]);
  return { parts: [...row, ...ids.flatMap(guards)], value: ids.length, tasks: ids.length };
}

/** Each gives about that many nodes and flows, the `value` that an instance ends with, and its external `tasks`. */
const SHAPES = {
  sequence,
  "parallel gateway": gateway(
    "parallelGateway",
    () => "",
    (branches) => branches,
  ),
  "inclusive gateway": gateway(
    "inclusiveGateway",
    (n) => when(`\${${n} % 2 == 0}`),
    (branches) => Math.ceil(branches / 2),
  ),
  "exclusive gateway": gateway(
    "exclusiveGateway",
    (n, branches) => when(`\${value + ${branches} == ${n + 1}}`),
    () => 1,
  ),
  "nested subprocesses": nested,
  "boundary events": guarded,
};

/** Reports the median time of a deployment, and resolves to the definition of one that it leaves in place. */
export async function timeDeployment(rest, file, report) {
  let definition;
  const timed = async () => {
    // A namespace holds only so many bytes.
    if (definition) await rest.undeploy(definition);
    return milliseconds(async () => (definition = await rest.deploy(file)));
  };
  report(await medianOf(timed));
  return definition;
}

async function timeInstance(rest, { value, tasks = 0 }) {
  let id;
  const elapsed = await milliseconds(async () => {
    ({ id } = await rest.start("shape", { variables: { value: integer(0) } }));
    for (let done = 0; done < tasks; done++) await completeTask(rest, (await fetchTasks(rest))[0]);
  });
  const { state, result } = await rest.native(`/v1/instances/${id}`);
  check(id, `${state} ${result?.value}`, `completed ${value}`);
  return elapsed;
}

export const shapes = {
  name: "bpmn-models",
  needs: "hasInterfaces",
  async run({ engine, kit, instances, report }) {
    const rest = { ...createClient(engine.restPort), native: (path) => kit.request(engine.restPort, path) };
    const sizes = [MOST_ELEMENTS / 100, MOST_ELEMENTS / 10, MOST_ELEMENTS].filter(
      (size, at) => !at || size <= instances,
    );
    await atSizes(report, sizes, async (elements, note) => {
      for (const [name, make] of Object.entries(SHAPES)) {
        const shape = make(elements);
        const file = drawnModel("shape", shape.parts, '<message id="message" name="withdrawn"/>');
        const definition = await timeDeployment(rest, file, (ms) => note(`${name}: deploy`, ms));
        note(`${name}: run`, await medianOf(() => timeInstance(rest, shape)));
        await rest.undeploy(definition);
      }
    });
  },
};
