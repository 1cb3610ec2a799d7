// Camunda Modeler's buttons, with the headers that Chromium adds for a file: page that is free of CORS.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { bpmn, Camunda, multipart, rejected } from "../support/camunda.mjs";
import { startServer } from "../support/index.mjs";

const server = await startServer({ after });

const MODELER = {
  accept: "application/json",
  authorization: "Basic ZGVtbzpkZW1v",
  "user-agent": "Mozilla/5.0 camunda-modeler/5.40.0 Chrome/140.0.0.0 Electron/38.0.0 Safari/537.36",
  "sec-fetch-site": "cross-site",
  "sec-fetch-mode": "cors",
  "sec-fetch-dest": "empty",
};

for (const origin of [{}, { origin: "file://" }]) {
  test(`the Modeler connects, deploys and starts, with ${JSON.stringify(origin)}`, async () => {
    const camunda = Camunda.fresh(server);
    const send = (method, path, body, more) => camunda.request(method, path, body, { ...MODELER, ...origin, ...more });
    const deploy = (xml) => {
      const fields = { "deployment-name": "order", "deployment-source": "Camunda Modeler" };
      const form = multipart({ "order.bpmn": xml }, { ...fields, "enable-duplicate-filtering": true });
      return send("POST", "/deployment/create", form.body, form.headers);
    };
    assert.deepEqual((await send("GET", "/deployment?maxResults=0")).body, []);
    assert.match((await send("GET", "/version")).body.version, /^7\./);
    const [id] = Object.keys((await deploy(bpmn.straight("order"))).body.deployedProcessDefinitions);
    const started = await send("POST", `/process-definition/${id}/start`, { businessKey: "default" });
    assert.equal(started.body.businessKey, "default");
    await rejected(deploy(bpmn.straight("order", bpmn.serviceTask("x"))), 400, /^ENGINE-09005 Could not parse BPMN/);
    await rejected(send("GET", "/version", undefined, { host: "example.com" }), 403, /Host/);
  });
}
