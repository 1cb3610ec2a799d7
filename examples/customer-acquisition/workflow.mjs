import { Workflow } from "pawl";
import { acquisition } from "./acquisition.mjs";

// The definition has a file of its own because examples/on-call keeps it as a version.
export const CustomerAcquisitionWorkflow = Workflow("CustomerAcquisitionWorkflow", acquisition);
