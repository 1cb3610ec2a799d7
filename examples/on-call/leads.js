// The outside world: leads who sign up, and later subscribe. Importing this defines no workflow.
import { Workflow } from "pawl";

export const WORKFLOW = "CustomerAcquisitionWorkflow";

const Acquisition = Workflow.remote(WORKFLOW);

/** Small companies, so that all take the same steps. */
export const leads = (prefix, count) =>
  Array.from({ length: count }, (_, index) => ({ email: `${prefix}-${index + 1}@example.com`, employees: 5 }));

/** Starts the lead's instance. After the welcome it waits three days for `subscribe`. */
export const signUp = (lead) => new Acquisition(lead).dispatch({ key: lead.email });

/** Wakes the lead's instance, which then has one task left. */
export const subscribe = (lead) => Acquisition.whereId(lead.email).send("Subscribed", { plan: "team" });
