// Boot file: the changed code goes out under the old name, while instances of the old code are open.
import { Workflow } from "pawl";
import { faulty } from "./changes.js";

export const CustomerAcquisitionWorkflow = Workflow("CustomerAcquisitionWorkflow", faulty);
