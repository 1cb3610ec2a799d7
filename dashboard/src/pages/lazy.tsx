import { useQuery } from "@tanstack/react-query";
import { createElement, type FunctionComponent } from "react";
import { Loaded } from "../ui/layout";
import type * as Parts from "./bpmn";

/** React's own `lazy` would hold its placeholder for 300 ms, however soon the code comes. */
function lazily<Props extends object>(pick: (parts: typeof Parts) => FunctionComponent<Props>) {
  return function Lazy(props: Props) {
    const query = useQuery({
      queryKey: ["bpmn code"],
      queryFn: () => import("./bpmn"),
      enabled: ({ state }) => !state.data,
      gcTime: Infinity,
    });
    return <Loaded query={query}>{(parts) => createElement(pick(parts), props)}</Loaded>;
  };
}

export const DeploymentsPage = lazily((parts) => parts.DeploymentsPage);
export const PathCard = lazily((parts) => parts.PathCard);
export const ProcessPage = lazily((parts) => parts.ProcessPage);
export const TaskPage = lazily((parts) => parts.TaskPage);
export const TasksPage = lazily((parts) => parts.TasksPage);
export const VariablesCard = lazily((parts) => parts.VariablesCard);
