// What the pages know of a process's model. The libraries that read and draw it are loaded when one is first needed.
import { queryOptions, useQueries, useQuery } from "@tanstack/react-query";
import { definitionUrl, type Definition } from "../api/camunda";
import { get } from "../api/http";

/** The server gives a multi-instance activity a second element around it, whose id ends so. */
export const BODY = "#multiInstanceBody";
export const withoutBody = (id: string) => (id.endsWith(BODY) ? id.slice(0, -BODY.length) : id);

export interface ModelElement {
  id: string;
  /** Its id, if it has no name. */
  name: string;
  /** In words, such as "User task". */
  type: string;
  /** The sub-process that it is in. */
  parent?: ModelElement;
  isGateway: boolean;
  isMultiInstance: boolean;
  /** The key that a call activity names. */
  calls?: string;
}

export interface Model {
  definition: Definition;
  xml: string;
  elements: Map<string, ModelElement>;
}

/** What a diagram shows at one element. */
export interface Mark {
  active: number;
  stuck: number;
  /** The id under which the server has those incidents, which may be that of a multi-instance body. */
  stuckAt?: string;
  done?: number;
  cancelled?: number;
}

/** Stands for the sequence flows from one element to another. */
export const passage = (from: string, to: string) => `${withoutBody(from)}\n${withoutBody(to)}`;

export const loadLibrary = () => import("./library");

const modelQuery = (id: string) =>
  queryOptions({
    queryKey: ["model", id],
    async queryFn(): Promise<Model> {
      const [definition, { bpmn20Xml: xml }, library] = await Promise.all([
        get<Definition>(definitionUrl(id)),
        get<{ bpmn20Xml: string }>(definitionUrl(id, "xml")),
        loadLibrary(),
      ]);
      return { definition, xml, elements: await library.readElements(xml, definition.key) };
    },
    // A model never changes, so only one that could not be read is asked for again.
    enabled: (query) => !query.state.data,
    structuralSharing: false,
  });

export const useModel = (id: string) => useQuery(modelQuery(id));

/** Those that have been read so far, by their definitions' ids. */
export function useModels(ids: string[]): Map<string, Model> {
  const models = useQueries({ queries: ids.map(modelQuery) }).flatMap(({ data }) => data ?? []);
  return new Map(models.map((model) => [model.definition.id, model]));
}

export const nameIn = (model: Model | undefined, id: string) =>
  model?.elements.get(withoutBody(id))?.name ?? withoutBody(id);

/** Whether it is that element, or lies inside it. */
export const isWithin = (element: ModelElement | undefined, outer: ModelElement): boolean =>
  element !== undefined && (element === outer || isWithin(element.parent, outer));
