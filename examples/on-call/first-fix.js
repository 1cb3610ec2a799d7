// Boot file: the first idea for a fix. It forgets the instances that began on the faulty release, as --check shows.
import { Version, Workflow } from "pawl";
import { acquisition } from "../customer-acquisition/acquisition.mjs";
import { fixed } from "./changes.js";

const V1 = Workflow("CustomerAcquisitionWorkflow_v1", acquisition);
const V2 = Workflow("CustomerAcquisitionWorkflow_v2", fixed);

export const CustomerAcquisitionWorkflow = Version("CustomerAcquisitionWorkflow", [V1, V2]);
