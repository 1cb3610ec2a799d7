// pawl-agent --check
export { check } from "./check";
export { reserveStdout } from "./streams";
export { inWords } from "./wording";
