// Boot file: every open instance finds the code that it began on, and new ones take the last version.
import { Version, Workflow } from "pawl";
import { acquisition } from "../customer-acquisition/acquisition.mjs";
import { faulty, fixed } from "./changes.js";

const V1 = Workflow("CustomerAcquisitionWorkflow_v1", acquisition);
const Faulty = Workflow("CustomerAcquisitionWorkflow_faulty", faulty);
const V2 = Workflow("CustomerAcquisitionWorkflow_v2", fixed);

export const CustomerAcquisitionWorkflow = Version("CustomerAcquisitionWorkflow", [V1, Faulty, V2]);
