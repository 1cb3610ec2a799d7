import { useWorkflows } from "../api/queries";
import { filterBy, useParameter } from "../navigation/location";
import { Select } from "./fields";

export function WorkflowFilter() {
  const names = useWorkflows().data?.map(({ name }) => name) ?? [];
  return (
    <Select
      label="Workflow"
      any="All workflows"
      value={useParameter("workflow")}
      options={names}
      onChange={(workflow) => filterBy({ workflow, version: null })}
    />
  );
}
