// Short forms for the tests of the token flow.
import { bpmn, tag } from "../support/camunda.mjs";

/** The paths to an instance's leaves, such as "sub/task", sorted. */
export async function leaves(camunda, id) {
  const below = (node) => [
    ...node.childTransitionInstances.map(({ activityId }) => `>${activityId}`),
    ...node.childActivityInstances.flatMap((child) => {
      const paths = below(child);
      return paths.length === 0 ? [child.activityId] : paths.map((path) => `${child.activityId}/${path}`);
    }),
  ];
  return below(await camunda.get(`/process-instance/${id}/activity-instances`)).sort();
}

/** The elements that an instance has entered, in order. */
export async function visited(camunda, processInstanceId) {
  const query = { processInstanceId, sortBy: "occurrence", sortOrder: "asc" };
  return (await camunda.get("/history/activity-instance", query)).map(({ activityId }) => activityId);
}

export const compute = (id, expression, resultVariable, ...children) =>
  bpmn.serviceTask(id, { "camunda:expression": expression, "camunda:resultVariable": resultVariable }, children);

/** Adds its id to the variable `trail`. */
export const mark = (id, attributes) =>
  bpmn.serviceTask(id, { "camunda:expression": `\${trail} ${id}`, "camunda:resultVariable": "trail", ...attributes });

export const boundary = (id, host, event, interrupts = true) =>
  bpmn.boundaryEvent(id, { attachedToRef: host, cancelActivity: interrupts }, event);

export const scope = (id, ...nodes) => bpmn.chain(bpmn.startEvent(`${id}Start`), ...nodes, bpmn.endEvent(`${id}End`));

export const eventSubProcess = (id, event, interrupts, ...nodes) =>
  bpmn.subProcess(
    id,
    { triggeredByEvent: true },
    bpmn.chain(bpmn.startEvent(`${id}Start`, { isInterrupting: interrupts }, event), ...nodes),
  );

export const repeated = ({ count, until, ...attributes }) =>
  tag(
    "multiInstanceLoopCharacteristics",
    attributes,
    count === undefined ? [] : tag("loopCardinality", {}, String(count)),
    until === undefined ? [] : tag("completionCondition", {}, until),
  );

export const undoneBy = (host, handler) => [
  boundary(`${host}Undo`, host, tag("compensateEventDefinition")),
  handler,
  tag("association", { id: `${host}Link`, sourceRef: `${host}Undo`, targetRef: /id="([^"]*)"/.exec(handler)[1] }),
];

export const listener = (event, expression, kind = "execution") =>
  tag(`camunda:${kind}Listener`, { event, expression });
