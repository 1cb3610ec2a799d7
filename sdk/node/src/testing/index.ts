// The test kit: require("pawl/testing").
import "../index";
import { createRequire } from "node:module";
import { VERSION } from "../version";
import { prepareProcess } from "../workflow/guard";

export type { Span } from "./spans";
export type { FaultOptions } from "./stand-ins";
export { type Incident, type Kit, type KitOptions, startKit } from "./kit";
export { replay, ReplayError, type Replayed } from "./replay";
export type { SavedHistory } from "./saved-history";
export type { Step } from "./steps";

// Of several copies of the package, the first to load has the registry.
const folder = (globalThis as Record<symbol, unknown>)[Symbol.for(`pawl@${VERSION} folder`)] as string;
const kitOfFirstCopy = createRequire(__filename).resolve(`${folder}/testing/index.js`);
if (kitOfFirstCopy === __filename) prepareProcess();
else module.exports = createRequire(__filename)(kitOfFirstCopy) as unknown;
