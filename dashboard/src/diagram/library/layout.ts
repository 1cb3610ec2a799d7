// Finds the diagram that a file has for a process, or makes one.
import { moved, pictureOf, type Box, type Figure, type Point } from "./picture";
import { contentsOf, is, moddle, type Part } from "./read";

const POOL_PADDING = 40;
const POOL_HEADER = 30;
const POOL_GAP = 60;

/** Undefined unless it has all of the process, since a token can be anywhere. */
export function savedDiagram(file: Part, process: Part): Part | undefined {
  const homes = new Map<Part | undefined, Part>();
  for (const diagram of file.diagrams ?? []) {
    for (const { bpmnElement, bounds, waypoint = [] } of diagram.plane?.planeElement ?? []) {
      if ((bounds || waypoint.length > 1) && !homes.has(bpmnElement)) homes.set(bpmnElement, diagram);
    }
  }
  const contents = contentsOf(process);
  return contents.every((part) => homes.has(part)) ? homes.get(contents[0]) : undefined;
}

function messageRoute(from: Box, to: Box, pools: Box[]): Point[] {
  const isDown = from.y < to.y;
  const pool = pools.findLast(({ y }) => y <= from.y)!;
  const y = isDown ? pool.y + pool.height + POOL_GAP / 3 : pool.y - POOL_GAP / 3;
  // A pool has the message wherever the other end is.
  const across = (box: Box, other: Box) => (pools.includes(box) ? other.x + other.width / 2 : box.x + box.width / 2);
  const start = { x: across(from, to), y: isDown ? from.y + from.height : from.y };
  const end = { x: across(to, from), y: isDown ? to.y : to.y + to.height };
  return start.x === end.x ? [start, end] : [start, { ...start, y }, { ...end, y }, end];
}

function poolFigures({ participants = [], messageFlows = [] }: Part): Figure[] {
  const drawn = new Set<Part>();
  const pictures = participants.map(({ processRef }) =>
    processRef && !drawn.has(processRef) && drawn.add(processRef)
      ? pictureOf(processRef)
      : { width: 0, height: 0, figures: [] },
  );
  const width = Math.max(...pictures.map(({ width }) => width)) + POOL_HEADER + 2 * POOL_PADDING;
  const pools: Box[] = [];
  const figures = pictures.flatMap((picture, index): Figure[] => {
    const above = pools.at(-1);
    const y = above ? above.y + above.height + POOL_GAP : 0;
    const box = { x: 0, y, width, height: picture.height + 2 * POOL_PADDING };
    pools.push(box);
    return [
      { part: participants[index]!, box },
      ...moved(picture, { x: POOL_HEADER + POOL_PADDING, y: y + POOL_PADDING }),
    ];
  });
  const boxes = new Map<Part | undefined, Box | undefined>(figures.map(({ part, box }) => [part, box]));
  const messages = messageFlows.flatMap((part) => {
    const [from, to] = [boxes.get(part.sourceRef), boxes.get(part.targetRef)];
    return from && to ? { part, points: messageRoute(from, to, pools) } : [];
  });
  return [...figures, ...messages];
}

function interchangeOf({ part, box, points, label }: Figure): Part {
  const common = {
    bpmnElement: part,
    label:
      label && part.name ? moddle.create("bpmndi:BPMNLabel", { bounds: moddle.create("dc:Bounds", label) }) : undefined,
  };
  if (points) {
    return moddle.create("bpmndi:BPMNEdge", { ...common, waypoint: points.map((at) => moddle.create("dc:Point", at)) });
  }
  const bounds = moddle.create("dc:Bounds", box);
  const isExpanded = !is(part, "Activity") || contentsOf(part).length > 0;
  return moddle.create("bpmndi:BPMNShape", {
    ...common,
    bounds,
    isExpanded,
    isHorizontal: true,
    isMarkerVisible: true,
  });
}

/** It takes the place of the file's own diagrams. */
export function makeDiagram(file: Part, process: Part): Part {
  const collaboration = file.rootElements!.find(({ participants }) =>
    participants?.some(({ processRef }) => processRef === process),
  );
  const figures = collaboration ? poolFigures(collaboration) : pictureOf(process).figures;
  const root = collaboration ?? process;
  [root, ...figures.map(({ part }) => part)].forEach((part, index) => (part.id ||= `unnamed.${index}`));
  const plane = moddle.create("bpmndi:BPMNPlane", { bpmnElement: root, planeElement: figures.map(interchangeOf) });
  const diagram = moddle.create("bpmndi:BPMNDiagram", { id: "made.diagram", plane });
  file.diagrams = [diagram];
  return diagram;
}
