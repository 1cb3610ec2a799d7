// The processes that the dashboard's tests deploy. None has a layout.
import { bpmn, tag } from "../support/camunda.mjs";

const { chain, flow, extensions } = bpmn;

export const field = (id, type, { constraints = {}, choices = {}, ...attributes } = {}) =>
  tag(
    "camunda:formField",
    { id, type, ...attributes },
    Object.entries(choices).map(([id, name]) => tag("camunda:value", { id, name })),
    tag(
      "camunda:validation",
      {},
      Object.entries(constraints).map(([name, config]) => tag("camunda:constraint", { name, config })),
    ),
  );

export const form = (...fields) => extensions(tag("camunda:formData", {}, fields));
export const branches = (count) => tag("multiInstanceLoopCharacteristics", {}, tag("loopCardinality", {}, count));
const named = (xml, name) => xml.replace("<sequenceFlow ", `<sequenceFlow name="${name}" `);

const REVIEW_FORM = form(
  field("approved", "boolean", { label: "Approved" }),
  field("payout", "long", { label: "Payout", defaultValue: "${amount}", constraints: { min: 1, max: 5000 } }),
  field("reason", "string", { label: "Reason", constraints: { required: undefined, maxlength: 20 } }),
  field("payOn", "date", { label: "Pay on" }),
  field("method", "enum", { label: "Method", choices: { bank: "Bank transfer", cheque: "Cheque" } }),
  field("amount", "long", { label: "Claimed", constraints: { readonly: undefined } }),
);

/** A claim over 100 is reviewed. It is then paid by another process, while photos are collected. */
export const CLAIM = bpmn.model(
  "claim",
  { name: "Insurance claim" },
  chain(
    bpmn.startEvent(
      "start",
      { name: "Claim filed" },
      form(field("amount", "long", { label: "Amount", constraints: { required: undefined, min: 1 } })),
    ),
    bpmn.exclusiveGateway("size", { name: "Large claim?", default: "size-merge" }),
  ),
  named(flow("size", "review", "${amount > 100}"), "yes"),
  named(flow("size", "merge"), "no"),
  chain(
    bpmn.userTask(
      "review",
      { name: "Review the claim", "camunda:candidateGroups": "adjusters", "camunda:dueDate": "P2D" },
      tag("documentation", {}, "Check the photos against the policy."),
      REVIEW_FORM,
    ),
    bpmn.exclusiveGateway("merge"),
    bpmn.parallelGateway("fork"),
    bpmn.subProcess(
      "evidence",
      { name: "Collect evidence" },
      chain(
        bpmn.startEvent("collect"),
        bpmn.userTask("photo", { name: "Take a photo", "camunda:priority": 80 }, branches(3)),
        bpmn.endEvent("collected"),
      ),
    ),
    bpmn.parallelGateway("join"),
    bpmn.intermediateCatchEvent("receipt", { name: "Receipt signed" }, bpmn.message("Signed")),
    bpmn.endEvent("end", { name: "Settled" }),
  ),
  chain("fork", bpmn.callActivity("pay", { name: "Pay out", calledElement: "payment" }), "join"),
  chain(
    bpmn.boundaryEvent("late", { name: "A week", attachedToRef: "review" }, bpmn.timer("P7D")),
    bpmn.endEvent("expired", { name: "Expired" }),
  ),
);

export const PAYMENT = bpmn.model(
  "payment",
  { name: "Payment" },
  chain(
    bpmn.startEvent("start"),
    bpmn.serviceTask("transfer", { name: "Transfer money", "camunda:type": "external", "camunda:topic": "transfer" }),
    bpmn.endEvent("end"),
  ),
);

/** Its job fails until it has the variable `rate`. */
export const PRICING = bpmn.straight(
  "pricing",
  bpmn.serviceTask("price", {
    name: "Work out the price",
    "camunda:asyncBefore": true,
    "camunda:expression": "${rate * 2}",
    "camunda:resultVariable": "price",
  }),
);

/** Resolves to the external task, once `outcome` has been posted for it. */
export async function serve(camunda, topicName, outcome = "complete", more = {}) {
  const wanted = { workerId: "w1", maxTasks: 1, topics: [{ topicName, lockDuration: 60_000 }] };
  const [task] = await camunda.post("/external-task/fetchAndLock", wanted);
  await camunda.post(`/external-task/${task.id}/${outcome}`, { workerId: "w1", ...more });
  return task;
}
