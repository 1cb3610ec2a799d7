import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, tag } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";
import { range } from "../support/shortcuts.mjs";
import {
  addVariable,
  button,
  card,
  confirm,
  diagram,
  goTo,
  main,
  marked,
  openPage,
  row,
  shape,
  shows,
  startBrowser,
  timeline,
  visit,
} from "./browser.mjs";
import { CLAIM, PAYMENT, serve } from "./models.mjs";

const file = { after };
const server = await startServer(file);
const browser = await startBrowser(file);
const { chain } = bpmn;

async function opened(t, files, options) {
  const camunda = Camunda.fresh(server);
  const [{ key }] = (await camunda.deploy(files)).definitions;
  const page = await openPage(t, browser, camunda.api, `/workflows?${new URLSearchParams({ name: key })}`, options);
  await diagram(page);
  return { camunda, page };
}

/** Adds a plane for each of `planes`: by the id of what it shows, the places of shapes and the ids of edges. */
function withLayout(xml, planes) {
  const figure = ([id, x]) =>
    x === "edge"
      ? tag("d:BPMNEdge", { bpmnElement: id }, '<di:waypoint x="0" y="300"/><di:waypoint x="50" y="300"/>')
      : tag("d:BPMNShape", { bpmnElement: id }, tag("dc:Bounds", { x, y: 0, width: 100, height: 80 }));
  const spaces = {
    "xmlns:d": "http://www.omg.org/spec/BPMN/20100524/DI",
    "xmlns:dc": "http://www.omg.org/spec/DD/20100524/DC",
    "xmlns:di": "http://www.omg.org/spec/DD/20100524/DI",
  };
  const diagrams = Object.entries(planes).map(([bpmnElement, figures]) =>
    tag("d:BPMNDiagram", spaces, tag("d:BPMNPlane", { bpmnElement }, Object.entries(figures).map(figure))),
  );
  return xml.replace("</definitions>", () => `${diagrams.join("")}</definitions>`);
}

test("tokens and incidents are counted live for each version, and an element lists its instances", async (t) => {
  const { camunda, page } = await opened(t, [CLAIM, PAYMENT]);
  for (const index of range(12)) await camunda.start("claim", { amount: 500 }, { businessKey: `large-${index}` });
  await camunda.start("claim", { amount: 5 }, { businessKey: "small" });
  await serve(camunda, "transfer", "failure", { errorMessage: "No funds", retries: 0 });
  await marked(page, "review", "active", ["12 active"]);
  await marked(page, "photo", "active", ["3 active"]);
  await marked(page, "pay", "stuck", ["1 active", "1 stuck"]);
  assert.doesNotMatch(await main(page).innerText(), /agent/i);

  await shape(page, "review").click();
  await shows(card(page, "Element"), /User task · review · 12 active.*(large-\d+ \S+ ){10}Next page/);
  await page.getByRole("link", { name: "Next page" }).click();
  await shows(card(page, "Element"), /Id (large-\d+ \S+ ){2}First page/);
  await page.getByLabel("Element", { exact: true }).first().selectOption("evidence");
  await shows(card(page, "Element"), /Sub-process.*small/);

  await camunda.deploy(CLAIM.replace("Settled", "Closed"));
  await marked(page, "review", undefined);
  await page.getByLabel("Version", { exact: true }).selectOption({ label: "Version 1, 13 open" });
  await marked(page, "review", "active", ["12 active"]);

  await visit(page, camunda.api, "/workflows?name=payment&element=transfer&list=incidents");
  await row(card(page, "Element"), "No funds").getByRole("link").click();
  await shows(page.getByRole("navigation", { name: "Callers" }), "Insurance claim Payment");
});

test("an instance starts with its form, a business key and typed variables", async (t) => {
  const { camunda, page } = await opened(t, [CLAIM, PAYMENT], { tolerate: /status of 500/ });
  await button(page, "Start instance").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Amount").fill("0");
  await button(dialog, "Start").click();
  await shows(dialog.getByRole("alert"), "This must be at least 1.");
  await addVariable(dialog, "serial", "Long", "9007199254740993");
  await addVariable(dialog, "items", "Object", "[1, 2]");
  await confirm(page, "Start", { Amount: "700", "Business key": "claim-7" });
  await marked(page, "review", "active", ["1 active"]);
  const [{ id }] = await camunda.get("/process-instance", { businessKey: "claim-7" });
  const { text, body } = await camunda.request("GET", `/process-instance/${id}/variables`);
  assert.deepEqual([body.amount.type, body.amount.value, body.items.value], ["Long", 700, [1, 2]]);
  assert.match(text, /9007199254740993/);
  await shows(row(card(page, "Variables"), "serial"), "Process Long 9007199254740993");
});

test("a model with no layout has all its parts drawn, and no line crosses a shape", async (t) => {
  const boundary = (id, attachedToRef, event) => bpmn.boundaryEvent(id, { attachedToRef }, event);
  const process = bpmn
    .process(
      "p",
      chain(
        bpmn.startEvent("start"),
        bpmn.userTask("a"),
        bpmn.exclusiveGateway("split"),
        bpmn.userTask("b"),
        bpmn.userTask("c"),
        bpmn.endEvent("end"),
      ),
      bpmn.flow("b", "a", "${again}"),
      bpmn.flow("c", "c", "${again}"),
      chain(
        "split",
        bpmn.subProcess(
          "outer",
          chain(bpmn.startEvent("s1"), bpmn.subProcess("inner", chain(bpmn.startEvent("s2"), bpmn.userTask("deep")))),
        ),
        "end",
      ),
      chain(boundary("late", "a", bpmn.timer("P1D")), bpmn.userTask("remind"), "c"),
      chain(boundary("stop", "a", bpmn.message("Stop")), "end"),
      boundary("undo", "b", tag("compensateEventDefinition")),
      bpmn.userTask("refund", { isForCompensation: true }),
      bpmn.association("undoing", { sourceRef: "undo", targetRef: "refund" }),
      bpmn.subProcess(
        "aside",
        { triggeredByEvent: true },
        chain(bpmn.startEvent("alarm", bpmn.signal("Alarm")), bpmn.userTask("look")),
      ),
    )
    .replace(/<sequenceFlow id="split-b"[^>]*>/, "$&<conditionExpression>$${go}</conditionExpression>");
  const pools = bpmn.collaboration(
    "both",
    bpmn.participant("us", { name: "Us", processRef: "p" }),
    bpmn.participant("them", { name: "Them" }),
    bpmn.messageFlow("letter", { sourceRef: "them", targetRef: "c" }),
  );
  const { page } = await opened(t, bpmn.definitions(pools, process));
  for (const [, id] of (pools + process).matchAll(/<(?!process|collaboration)\w+ id="([^"]*)"/g)) {
    assert.equal(await shape(page, id).count(), 1, id);
  }
  const crossed = await page.evaluate(
    (ids) => {
      const boxes = ids.map((id) => [
        id,
        document.querySelector(`[data-element-id="${id}"] rect`).getBoundingClientRect(),
      ]);
      return [
        ...document.querySelectorAll('.djs-connection:not([data-element-id="letter"]) .djs-visual > path'),
      ].flatMap((line) =>
        Array.from({ length: line.getTotalLength() }, (_, at) =>
          line.getPointAtLength(at).matrixTransform(line.getScreenCTM()),
        ).flatMap(({ x, y }) =>
          boxes.flatMap(([id, box]) =>
            x > box.left + 3 && x < box.right - 3 && y > box.top + 3 && y < box.bottom - 3 ? id : [],
          ),
        ),
      );
    },
    ["a", "b", "c", "deep", "remind", "refund", "look"],
  );
  assert.deepEqual([...new Set(crossed)], []);
});

test("a saved layout is used if it is complete, and a collapsed sub-process opens", async (t) => {
  const inside = chain(bpmn.startEvent("begin"), bpmn.external("work"));
  const model = bpmn.model(
    "p",
    chain(bpmn.startEvent("start"), bpmn.subProcess("sub", { name: "<i>Sub</i>" }, inside)),
  );
  const top = { start: 400, sub: 0, "start-sub": "edge" };
  const { camunda, page } = await opened(
    t,
    withLayout(model, { p: top, sub: { begin: 0, work: 200, "begin-work": "edge" } }),
  );
  assert.ok((await shape(page, "start").boundingBox()).x > (await shape(page, "sub").boundingBox()).x);
  await camunda.start("p");
  await serve(camunda, "work", "failure", { retries: 0 });
  await marked(page, "sub", "stuck", ["1 stuck"]);
  await page.locator(".bjs-drilldown").click();
  await shape(page, "work").click();
  await shows(card(page, "Element"), "1 active · 1 stuck");
  await button(page, "Out of <i>Sub</i>").click();
  await shape(page, "start").click();

  await camunda.deploy(withLayout(model, { p: top }));
  await shows(card(page, "Diagram"), "the file has no complete layout");
  await shape(page, "work").click();
});

test("odd names and ids stay text, and the watermark is there", async (t) => {
  const markup = "<img src=x onerror=alert(1)>";
  const tasks = ["größe", "constructor", "a.b"].map((id) => bpmn.userTask(id, { name: markup }));
  const { camunda, page } = await opened(t, bpmn.straight("__proto__", ...tasks), { colorScheme: "dark" });
  const { id } = await camunda.start("__proto__", { [markup]: markup }, { businessKey: markup });
  await page.getByTitle("1 active").waitFor();
  assert.equal(await page.locator(".choosable").count(), 5);
  await page.locator(".djs-shape.active").click();
  await shows(card(page, "Element"), `${markup} User task · größe · 1 active`);
  await page.locator(".bjs-powered-by").click();
  await page.locator(".bjs-powered-by-lightbox").waitFor();
  await visit(page, camunda.api, `/instances/${id}`);
  await shows(timeline(page), `1 ${markup}`);
  await shows(card(page, "Variables"), `${markup} Process String ${markup}`);
  await goTo(page, "Tasks");
  await shows(main(page), `${markup} __proto__ · ${markup}`);
  assert.equal(await main(page).locator("img").count(), 0);
});

test("other pages load none of the code for BPMN", async (t) => {
  const camunda = Camunda.fresh(server);
  await camunda.run(PAYMENT);
  const page = await openPage(t, browser, camunda.api, "/");
  for (const name of ["Workflows", "Instances"]) {
    await goTo(page, name);
    await shows(main(page), "payment");
  }
  const loaded = await page.evaluate(() => performance.getEntriesByType("resource").map(({ name }) => name));
  assert.equal(loaded.filter((name) => name.endsWith(".js")).length, 1);
});

test("a deadlock is marked on the diagrams of the process and of the instance", async (t) => {
  const model = bpmn.model(
    "joins",
    chain(bpmn.startEvent("start"), bpmn.parallelGateway("join"), bpmn.userTask("next")),
    chain(bpmn.task("never"), "join"),
  );
  const { camunda, page } = await opened(t, model);
  const { id } = await camunda.start("joins");
  await marked(page, "join", "stuck", ["1 active", "1 stuck"]);
  await shape(page, "join").click();
  await shows(card(page, "Element"), "join waits for a token that can no longer come");
  await visit(page, camunda.api, `/instances/${id}`);
  await marked(page, "join", "stuck", ["1 active", "1 stuck"]);
  const instructions = [{ type: "startBeforeActivity", activityId: "never" }];
  await camunda.post(`/process-instance/${id}/modification`, { instructions });
  await marked(page, "next", "active", ["1 active"]);
  assert.equal(await page.locator(".djs-element.stuck").count(), 0);
});

test("a task that no worker serves is named on both pages, and called instances are counted", async (t) => {
  const outer = bpmn.straight("outer", bpmn.callActivity("pay", { calledElement: "payment" }));
  const { camunda, page } = await opened(t, PAYMENT);
  await camunda.run(bpmn.straight("unrelated", bpmn.external("other")));
  const { id } = await camunda.run(outer);
  await shows(main(page), "No worker serves the task transfer.");
  await shows(card(page, "Versions"), /Called, open Called, ended .* 1 0$/i);
  await visit(page, camunda.api, `/instances/${id}`);
  await shows(main(page), "No worker serves the task transfer.");
  await serve(camunda, "transfer");
  await page.getByText("No worker serves").waitFor({ state: "hidden" });
});
