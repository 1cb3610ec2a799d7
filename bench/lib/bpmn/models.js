// The models of the BPMN workloads, each as a file `{ name, xml }`.

export const range = (length) => Array.from({ length }, (_, index) => index);

const idOf = (node) => / id="([^"]*)"/.exec(node)[1];
const flow = (from, to, condition = "") =>
  `<sequenceFlow id="${from}-${to}" sourceRef="${from}" targetRef="${to}">${condition}</sequenceFlow>`;
const chain = (...nodes) => [...nodes, ...nodes.slice(1).map((node, at) => flow(idOf(nodes[at]), idOf(node)))];
const when = (text, attributes = "") =>
  `<conditionExpression xsi:type="tFormalExpression" ${attributes}><![CDATA[${text}]]></conditionExpression>`;

const START = '<startEvent id="start"/>';
const END = '<endEvent id="end"/>';

const compute = (id, variable, expression) =>
  `<serviceTask id="${id}" camunda:expression="\${${expression}}" camunda:resultVariable="${variable}"/>`;
const external = (id, topic, content = "") =>
  `<serviceTask id="${id}" camunda:type="external" camunda:topic="${topic}">${content}</serviceTask>`;

const model = (key, elements, declarations = "") => ({
  name: `${key}.bpmn`,
  xml: `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="bench"
      xmlns:camunda="http://camunda.org/schema/1.0/bpmn" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
    ${declarations}
    <process id="${key}" isExecutable="true" camunda:historyTimeToLive="30">${elements.join("\n")}</process>
  </definitions>`,
});

/** After `nodes`, it ends at "yes" if the condition holds, and otherwise at "no". */
const choice = (nodes, condition) => [
  ...chain(START, ...nodes, '<exclusiveGateway id="choice" default="choice-no"/>', '<endEvent id="no"/>'),
  '<endEvent id="yes"/>',
  flow("choice", "yes", condition),
];

export const straight = model(
  "straight",
  choice(
    [compute("price", "net", "quantity * unitPrice"), compute("ship", "total", "express ? net + 10 : net")],
    when("${total > 100}"),
  ),
);

export const threeTasks = (key, topic) =>
  model(key, chain(START, ...["first", "second", "third"].map((id) => external(id, topic)), END));

/** A branch for each of `items`, which it has as `value`. */
export const branchesOverItems = (key, topic) => {
  const loop = '<multiInstanceLoopCharacteristics camunda:collection="${items}" camunda:elementVariable="value"/>';
  return model(key, chain(START, external("branch", topic, loop), END));
};

/** Tasks and the flows between them, `elements` in all. */
export const long = (elements) =>
  model("long", chain(START, ...range(elements / 2 - 1).map((n) => compute(`task${n}`, "value", `value + ${n}`)), END));

/** It waits at a user task, which the message "withdrawn" ends. */
export const review = (key) =>
  model(
    key,
    [
      ...chain(START, '<userTask id="check" name="Review" camunda:candidateGroups="clerks"/>', END),
      '<boundaryEvent id="gone" attachedToRef="check"><messageEventDefinition messageRef="message"/></boundaryEvent>',
      flow("gone", "end"),
    ],
    '<message id="message" name="withdrawn"/>',
  );

export const listener = model(
  "listener",
  chain(
    START,
    '<intermediateCatchEvent id="listen"><signalEventDefinition signalRef="signal"/></intermediateCatchEvent>',
    END,
  ),
  '<signal id="signal" name="go"/>',
);

/** It ends at "yes" if `items` add up to `sum`. */
export const scripted = model(
  "scripted",
  choice(
    [],
    when("var s = 0; for (var i = 0; i < items.size(); i++) s += items.get(i); s == sum", 'language="javascript"'),
  ),
);

/** The decision "rate". Rule n matches an `amount` from 10n to below 10n + 10 in the `region` "north", and gives n. */
export function table(rules) {
  const input = (name, type) =>
    `<input id="${name}"><inputExpression typeRef="${type}"><text>${name}</text></inputExpression></input>`;
  const rule = (n) => `<rule id="rule${n}">
      <inputEntry><text>"north"</text></inputEntry>
      <inputEntry><text>[${10 * n}..${10 * n + 10})</text></inputEntry>
      <outputEntry><text>${n}</text></outputEntry>
    </rule>`;
  return {
    name: "rate.dmn",
    xml: `<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" id="rates" name="Rates" namespace="bench"
        xmlns:camunda="http://camunda.org/schema/1.0/dmn">
      <decision id="rate" name="Rate" camunda:historyTimeToLive="30"><decisionTable id="table" hitPolicy="UNIQUE">
        ${input("region", "string")}${input("amount", "integer")}<output id="band" name="band" typeRef="integer"/>
        ${range(rules).map(rule).join("\n")}
      </decisionTable></decision>
    </definitions>`,
  };
}
