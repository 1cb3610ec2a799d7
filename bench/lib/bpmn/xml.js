// The parts that the workloads' models are made of.

const idOf = (node) => / id="([^"]*)"/.exec(node)[1];
export const flow = (from, to, condition = "") =>
  `<sequenceFlow id="${from}-${to}" sourceRef="${from}" targetRef="${to}">${condition}</sequenceFlow>`;
/** The nodes, and a flow from each to the next. */
export const chain = (nodes) => [...nodes, ...nodes.slice(1).map((node, at) => flow(idOf(nodes[at]), idOf(node)))];
export const when = (text, attributes = "") =>
  `<conditionExpression xsi:type="tFormalExpression" ${attributes}><![CDATA[${text}]]></conditionExpression>`;

export const START = '<startEvent id="start"/>';
export const END = '<endEvent id="end"/>';

export const compute = (id, variable, expression) =>
  `<serviceTask id="${id}" camunda:expression="\${${expression}}" camunda:resultVariable="${variable}"/>`;
export const external = (id, topic, content = "") =>
  `<serviceTask id="${id}" camunda:type="external" camunda:topic="${topic}">${content}</serviceTask>`;
export const boundary = (id, host, definition) =>
  `<boundaryEvent id="${id}" attachedToRef="${host}">${definition}</boundaryEvent>`;

/** A file `{ name, xml }`. */
export const model = (key, elements, declarations = "", diagram = "") => ({
  name: `${key}.bpmn`,
  xml: `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="bench"
      xmlns:camunda="http://camunda.org/schema/1.0/bpmn" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
    ${declarations}
    <process id="${key}" isExecutable="true" camunda:historyTimeToLive="30">${elements.join("\n")}</process>
    ${diagram}
  </definitions>`,
});

/** The same with a shape or an edge for each element, as a modeller saves it. */
export function drawnModel(key, elements, declarations) {
  const parts = [...elements.join("").matchAll(/<(\w+) id="([^"]*)"/g)].map(([, kind, id], at) => {
    const [x, y] = [150 * (at % 60), 100 * Math.floor(at / 60)];
    return kind === "sequenceFlow"
      ? `<b:BPMNEdge bpmnElement="${id}"><di:waypoint x="${x}" y="${y}"/><di:waypoint x="${x + 50}" y="${y}"/></b:BPMNEdge>`
      : `<b:BPMNShape bpmnElement="${id}"><dc:Bounds x="${x}" y="${y}" width="100" height="80"/></b:BPMNShape>`;
  });
  const diagram = `<b:BPMNDiagram id="diagram" xmlns:b="http://www.omg.org/spec/BPMN/20100524/DI"
      xmlns:dc="http://www.omg.org/spec/DD/20100524/DC" xmlns:di="http://www.omg.org/spec/DD/20100524/DI">
    <b:BPMNPlane id="plane" bpmnElement="${key}">${parts.join("\n")}</b:BPMNPlane></b:BPMNDiagram>`;
  return model(key, elements, declarations, diagram);
}
