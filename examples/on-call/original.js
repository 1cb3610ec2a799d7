// Boot file: the release that has run for months.
export { CustomerAcquisitionWorkflow } from "../customer-acquisition/workflow.mjs";
