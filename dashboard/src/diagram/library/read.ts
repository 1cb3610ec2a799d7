import { BpmnModdle } from "bpmn-moddle";
import { capitalised } from "../../format";
import type { ModelElement } from "../model";

/** Any element of a file, as bpmn-moddle reads it. */
export interface Part {
  $type: string;
  $parent?: Part;
  $attrs: Record<string, string>;
  $instanceOf(type: string): boolean;
  set(name: string, value: unknown): void;
  id: string;
  name?: string;
  rootElements?: Part[];
  flowElements?: Part[];
  artifacts?: Part[];
  participants?: Part[];
  messageFlows?: Part[];
  eventDefinitions?: Part[];
  processRef?: Part;
  sourceRef?: Part;
  targetRef?: Part;
  attachedToRef?: Part;
  loopCharacteristics?: Part;
  triggeredByEvent?: boolean;
  calledElement?: string;
  diagrams?: Part[];
  plane?: Part;
  planeElement?: Part[];
  bpmnElement?: Part;
  bounds?: object;
  waypoint?: object[];
}

export const moddle = new BpmnModdle();
export const is = (part: Part, type: string) => part.$instanceOf(`bpmn:${type}`);

const ID_ATTRIBUTE =
  /(\s(?:id|sourceRef|targetRef|attachedToRef|processRef|bpmnElement|default)\s*=\s*)(?:"([^"<]*)"|'([^'<]*)')/g;
const ESCAPE = "x-.-";

/** The libraries drop an element whose id is not a plain ASCII name, or is a member of every object. */
export function safeId(id: string): string {
  const isSafe = /^[a-z_][\w.-]*$/i.test(id) && !(id in {}) && !id.startsWith(ESCAPE);
  return isSafe ? id : ESCAPE + Array.from(id, (letter) => letter.codePointAt(0)!).join(".");
}

export const realId = (id: string) =>
  id.startsWith(ESCAPE) ? String.fromCodePoint(...id.slice(ESCAPE.length).split(".").map(Number)) : id;

const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };
const unescaped = (text: string) =>
  text.replace(/&(?:#(x?[\da-f]+)|(\w+));/gi, (whole, code?: string, name?: string) =>
    code ? String.fromCodePoint(Number(`0${code}`)) : (ENTITIES[name!] ?? whole),
  );

/** The file, and the process in it that has this key. */
export async function readFile(xml: string, key: string): Promise<{ file: Part; process: Part }> {
  const safe = xml.replace(
    ID_ATTRIBUTE,
    (_, start, double, single) => `${start}"${safeId(unescaped(double ?? single).trim())}"`,
  );
  const { rootElement: file } = await moddle.fromXML(safe.trimStart());
  const process = file.rootElements?.find((part) => is(part, "Process") && part.id === safeId(key));
  if (!process) throw new Error(`The process ${key} could not be read from its file.`);
  return { file, process };
}

/** The flow nodes and sequence flows of a process, at any depth, each after the sub-process that it is in. */
export const contentsOf = (scope: Part): Part[] =>
  (scope.flowElements ?? [])
    .filter((part) => is(part, "FlowNode") || is(part, "SequenceFlow"))
    .flatMap((part) => [part, ...contentsOf(part)]);

function typeInWords({ $type, eventDefinitions, triggeredByEvent }: Part): string {
  const trigger = triggeredByEvent ? "Event" : (eventDefinitions?.[0]?.$type.replace("EventDefinition", "") ?? "");
  const words = (trigger + $type).replace(/bpmn:|Intermediate/g, "").replace(/\B[A-Z]/g, " $&");
  return capitalised(words.toLowerCase().replace("sub process", "sub-process"));
}

export async function readElements(xml: string, key: string): Promise<Map<string, ModelElement>> {
  const elements = new Map<string, ModelElement>();
  for (const part of contentsOf((await readFile(xml, key)).process)) {
    if (!is(part, "FlowNode") || !part.id) continue;
    const id = realId(part.id);
    elements.set(id, {
      id,
      name: part.name?.replace(/\s+/g, " ").trim() || id,
      type: typeInWords(part),
      parent: elements.get(realId(part.$parent!.id ?? "")),
      isGateway: is(part, "Gateway"),
      isMultiInstance: part.loopCharacteristics?.$type === "bpmn:MultiInstanceLoopCharacteristics",
      calls: part.calledElement,
    });
  }
  return elements;
}
