import { CustomerAcquisitionWorkflow } from "./workflow.mjs";

const keen = { email: "keen@example.com", employees: 250 };
const keenRun = await new CustomerAcquisitionWorkflow(keen).dispatch();
await CustomerAcquisitionWorkflow.whereId(keen.email).send("Visited");
await CustomerAcquisitionWorkflow.whereId(keen.email).send("Subscribed", { plan: "team" });
console.log(`${keen.email} ->`, await keenRun.result());

// This lead never answers, so the days between emails are cut to half a second.
const quiet = { email: "quiet@example.com", employees: 3, secondsBetweenEmails: 0.5 };
const quietRun = await new CustomerAcquisitionWorkflow(quiet).dispatch();
console.log(`${quiet.email} ->`, await quietRun.result());
