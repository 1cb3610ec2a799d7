// The models of the BPMN workloads, each as a file `{ name, xml }`.
import { boundary, chain, compute, END, external, flow, model, START, when } from "./xml.js";

export const range = (length) => Array.from({ length }, (_, index) => index);

/** After `nodes`, it ends at "yes" if the condition holds, and otherwise at "no". */
const choice = (nodes, condition) => [
  ...chain([START, ...nodes, '<exclusiveGateway id="choice" default="choice-no"/>', '<endEvent id="no"/>']),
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
  model(key, chain([START, ...["first", "second", "third"].map((id) => external(id, topic)), END]));

/** A branch for each of `items`, which it has as `value`. */
export const branchesOverItems = (key, topic) => {
  const loop = '<multiInstanceLoopCharacteristics camunda:collection="${items}" camunda:elementVariable="value"/>';
  return model(key, chain([START, external("branch", topic, loop), END]));
};

/** It waits at a user task, which the message "withdrawn" ends. */
export const review = (key) =>
  model(
    key,
    [
      ...chain([START, '<userTask id="check" name="Review" camunda:candidateGroups="clerks"/>', END]),
      boundary("gone", "check", '<messageEventDefinition messageRef="message"/>'),
      flow("gone", "end"),
    ],
    '<message id="message" name="withdrawn"/>',
  );

export const listener = model(
  "listener",
  chain([
    START,
    '<intermediateCatchEvent id="listen"><signalEventDefinition signalRef="signal"/></intermediateCatchEvent>',
    END,
  ]),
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

/** It waits for the message "paid" or the signal "closed", and ends at either. */
export const order = model(
  "order",
  [
    ...chain([START, '<receiveTask id="pay" messageRef="paid"/>', END]),
    boundary("close", "pay", '<signalEventDefinition signalRef="closed"/>'),
    flow("close", "end"),
  ],
  '<message id="paid" name="paid"/><signal id="closed" name="closed"/>',
);
