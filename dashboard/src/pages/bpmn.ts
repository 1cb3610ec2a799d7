// The parts that only BPMN needs. Import them from lazy.tsx, so that other pages do not wait for them.
export { DeploymentsPage } from "./DeploymentsPage";
export { PathCard } from "./instance/PathCard";
export { VariablesCard } from "./instance/VariablesCard";
export { ProcessPage } from "./process/ProcessPage";
export { TaskPage } from "./tasks/TaskPage";
export { TasksPage } from "./tasks/TasksPage";
