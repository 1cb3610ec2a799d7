import { Engine } from "bpmn-engine";
import BpmnModdle from "bpmn-moddle";
import { serve } from "../../lib/front.js";

const task = (id, loop = "") =>
  `<serviceTask id="${id}" implementation="\${environment.services.step}">${loop}</serviceTask>`;

const repeat = (times, sequential) => `
  <multiInstanceLoopCharacteristics isSequential="${sequential}">
    <loopCardinality>${times}</loopCardinality>
  </multiInstanceLoopCharacteristics>`;

/** The activities of each workflow, with ids n1, n2 and so on. Long chains are one sequential multi-instance task. */
const activities = {
  chain: (steps) =>
    steps > 3 ? [task("n1", repeat(steps, true))] : Array.from({ length: steps }, (_, i) => task(`n${i + 1}`)),
  fanout: (steps) => [task("n1", repeat(steps, false))],
  wait: () => ['<receiveTask id="n1"/>'],
};

function parse(middle) {
  const nodes = ['<startEvent id="n0"/>', ...middle, `<endEvent id="n${middle.length + 1}"/>`];
  const flows = nodes.slice(1).map((_, i) => `<sequenceFlow id="f${i}" sourceRef="n${i}" targetRef="n${i + 1}"/>`);
  return new BpmnModdle().fromXML(`
    <definitions id="d" xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">
      <process id="p" isExecutable="true">${nodes.join("")}${flows.join("")}</process>
    </definitions>`);
}

const models = {};
const instances = new Map();

async function start(workflow, { value, steps }) {
  let result = workflow === "fanout" ? 0 : value;
  function step({ content }, done) {
    result = workflow === "fanout" ? result + (value + content.index + 1) : result + 1;
    queueMicrotask(done);
  }
  const moddleContext = await (models[`${workflow}${steps}`] ??= parse(activities[workflow](steps)));
  const engine = new Engine({ moddleContext, services: { step } });
  const ended = engine.waitFor("end").then(() => result);
  const execution = await engine.execute();
  function signal(event) {
    result += event;
    execution.signal({ id: "n1" });
  }
  return { ended, signal };
}

serve({
  run: async (workflow, id, input) => (await start(workflow, input)).ended,
  submit: async (workflow, id, input) => void instances.set(id, await start(workflow, input)),
  signal: (id, event) => instances.get(id).signal(event),
  result: (id) => instances.get(id).ended.finally(() => instances.delete(id)),
});
