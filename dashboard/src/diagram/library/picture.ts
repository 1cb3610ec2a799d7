// The shapes and lines of a process or a sub-process that has no layout.
import { arrange, componentsOf, UNPLACED, type Cell, type Link } from "./grid";
import { contentsOf, is, type Part } from "./read";

export interface Point {
  x: number;
  y: number;
}

export interface Box extends Point {
  width: number;
  height: number;
}

/** A shape has a `box`, and a line has `points`. */
export interface Figure {
  part: Part;
  box?: Box;
  points?: Point[];
  label?: Box;
}

export interface Picture {
  width: number;
  height: number;
  figures: Figure[];
}

interface Node extends Cell, Box {
  part: Part;
  outgoing: Flow[];
  boundaries: Part[];
  inner?: Picture;
}

interface Flow extends Link {
  part: Part;
  from: Node;
  to: Node;
}

const EVENT = 36;
const LABEL_WIDTH = 90;
const ROW_GAP = 44;
const PADDING = 36;

const middle = ({ x, y, width, height }: Box): Point => ({ x: x + width / 2, y: y + height / 2 });
const largest = (values: number[]) => values.reduce((a, b) => Math.max(a, b), 0);

export function moved({ figures }: Picture, by: Point): Figure[] {
  const move = <Place extends Point>(place: Place) => ({ ...place, x: place.x + by.x, y: place.y + by.y });
  return figures.map(({ part, box, points, label }) => ({
    part,
    box: box && move(box),
    points: points?.map(move),
    label: label && move(label),
  }));
}

/** About how much room a name takes beside its shape. */
function labelSize({ name = "" }: Part) {
  const length = name ? name.length * 7 + 6 : 0;
  return { width: Math.min(LABEL_WIDTH, length), height: 14 * Math.ceil(length / LABEL_WIDTH) };
}

const boundarySpacing = (boundaries: Part[]) =>
  Math.max(EVENT, largest(boundaries.map((e) => labelSize(e).width))) + 12;

function nodeOf(part: Part, boundaries: Part[], associations: Part[]): Node {
  const inner = contentsOf(part).length > 0 ? pictureOf(part, associations) : undefined;
  const side = is(part, "Event") ? EVENT : is(part, "Gateway") ? 50 : undefined;
  const least = (boundaries.length - 1) * boundarySpacing(boundaries) + 2 * EVENT;
  const width = side ?? Math.max(least, inner ? inner.width + 2 * PADDING : 110);
  const height = side ?? (inner ? inner.height + 2 * PADDING : 80);
  return { part, boundaries, inner, width, height, x: 0, y: 0, column: 0, row: UNPLACED, outgoing: [], incoming: [] };
}

/** From right to left, so that their lines do not cross. */
function boundaryBox(host: Node, index: number): Box {
  const x = host.x + host.width - 1.5 * EVENT - index * boundarySpacing(host.boundaries);
  return { x, y: host.y + host.height - EVENT / 2, width: EVENT, height: EVENT };
}

function figuresOf(node: Node): Figure[] {
  const { part, x, y, width, height, inner } = node;
  const size = labelSize(part);
  // Branches leave a gateway at the bottom.
  const label = is(part, "Gateway") ? { ...size, x: x + (width - size.width) / 2, y: y - size.height - 4 } : undefined;
  const boundaries = node.boundaries.map((event, index) => {
    const box = boundaryBox(node, index);
    return { part: event, box, label: { ...labelSize(event), x: box.x + EVENT / 2 + 6, y: box.y + EVENT + 2 } };
  });
  const contents = inner ? moved(inner, { x: x + (width - inner.width) / 2, y: y + PADDING + 4 }) : [];
  return [{ part, box: { x, y, width, height }, label }, ...contents, ...boundaries];
}

/** How far a node and its labels reach above and below the middle of its row. */
function reachOf({ part, height, boundaries }: Node): [above: number, below: number] {
  const [half, label] = [height / 2, labelSize(part).height];
  if (is(part, "Gateway")) return [half + label, half];
  if (is(part, "Event")) return [half, half + label];
  return [half, half + largest(boundaries.map((event) => EVENT / 2 + labelSize(event).height))];
}

interface Band {
  start: number;
  axis: number;
  end: number;
}

/** Lays columns or rows side by side. Each item says in which it is, and how far it reaches from that one's axis. */
function bandsOf(items: [index: number, before: number, after: number][], gap: number): Band[] {
  const reaches: [number, number][] = [];
  for (const [index, before, after] of items) {
    const [a, b] = reaches[index] ?? [0, 0];
    reaches[index] = [Math.max(a, before), Math.max(b, after)];
  }
  let end = -gap;
  return Array.from(reaches, (reach) => {
    const [before, after] = reach ?? [0, 0];
    const start = end + gap;
    end = start + before + after;
    return { start, axis: start + before, end };
  });
}

/** A line runs along its row. It gets there and back through a column if that is clear, or else beside it. */
function routeOf(flow: Flow, columns: Band[], rows: Band[], nodesIn: Node[][]): Point[] {
  const { from, to } = flow;
  const y = rows[flow.row]!.axis;
  const isClear = (node: Node) => !nodesIn[node.column]!.some(({ row }) => row > node.row && row <= flow.row);
  const hasBottom = (node: Node) => node.boundaries.length === 0 && !is(node.part, "Event") && isClear(node);
  const bottom = (box: Box) => ({ x: middle(box).x, y: box.y + box.height });

  function leave(): Point[] {
    const right = { x: from.x + from.width, y: middle(from).y };
    const beside = columns[from.column]!.end + 14;
    if (flow.isFromBoundary) {
      const start = bottom(boundaryBox(from, from.boundaries.indexOf(flow.part.sourceRef!)));
      if (isClear(from)) return [start, { x: start.x, y }];
      const under = rows[from.row]!.end + 12;
      return [start, { x: start.x, y: under }, { x: beside, y: under }, { x: beside, y }];
    }
    if (from.row === flow.row) return [right];
    return hasBottom(from)
      ? [bottom(from), { x: middle(from).x, y }]
      : [right, { ...right, x: beside }, { x: beside, y }];
  }

  function arrive(): Point[] {
    const left = { x: to.x, y: middle(to).y };
    const beside = columns[to.column]!.start - 24;
    if (to.row === flow.row) return [left];
    const isBottomFree = hasBottom(to) && to.outgoing.every(({ row }) => row === to.row);
    return isBottomFree ? [{ x: middle(to).x, y }, bottom(to)] : [{ x: beside, y }, { ...left, x: beside }, left];
  }

  return [...leave(), ...arrive()];
}

function drawComponent(nodes: Node[]): Picture {
  arrange(nodes);
  const flows = nodes.flatMap(({ outgoing }) => outgoing);
  const columns = bandsOf(
    nodes.map(({ part, column, width }) => {
      const half = Math.max(width, labelSize(part).width - 30) / 2;
      return [column, half, half];
    }),
    Math.max(44, largest(flows.map(({ part }) => labelSize(part).width + 16))),
  );
  const rows = bandsOf(
    [
      ...nodes.map((node): [number, number, number] => [node.row, ...reachOf(node)]),
      ...flows.map(({ row, part }): [number, number, number] => [row, labelSize(part).height, 0]),
    ],
    ROW_GAP,
  );
  const nodesIn = columns.map((): Node[] => []);
  for (const node of nodes) {
    node.x = columns[node.column]!.axis - node.width / 2;
    node.y = rows[node.row]!.axis - node.height / 2;
    nodesIn[node.column]!.push(node);
  }
  const lines = flows.map((flow): Figure => {
    const size = labelSize(flow.part);
    const { start, end } = columns[flow.from.column]!;
    const x = flow.to.column > flow.from.column ? end + 6 : start - size.width;
    const label = { ...size, x, y: rows[flow.row]!.axis - size.height - 3 };
    return { part: flow.part, points: routeOf(flow, columns, rows, nodesIn), label };
  });
  return { width: columns.at(-1)!.end, height: rows.at(-1)!.end, figures: [...nodes.flatMap(figuresOf), ...lines] };
}

/** The plain start comes first, and event sub-processes last. */
const rank = (part: Part) => (is(part, "StartEvent") ? Number(!!part.eventDefinitions) : part.triggeredByEvent ? 3 : 2);

/** `associations` lead from compensation events to their handlers. */
export function pictureOf(scope: Part, associations: Part[] = []): Picture {
  const parts = scope.flowElements ?? [];
  const joins = [...associations, ...(scope.artifacts ?? []).filter((part) => is(part, "Association"))];
  const boundaries = new Map(parts.filter((part) => is(part, "FlowNode")).map((part) => [part, [] as Part[]]));
  for (const part of parts) boundaries.get(part.attachedToRef!)?.push(part);
  const nodes = [...boundaries]
    .filter(([part]) => !boundaries.has(part.attachedToRef!))
    .sort(([a], [b]) => rank(a) - rank(b))
    .map(([part, events]) => nodeOf(part, events, joins));
  const homes = new Map(nodes.flatMap((node) => [node.part, ...node.boundaries].map((part) => [part, node])));
  for (const part of [...parts.filter((part) => is(part, "SequenceFlow")), ...joins]) {
    const [from, to] = [homes.get(part.sourceRef!), homes.get(part.targetRef!)];
    if (!from || !to) continue;
    const flow = { part, from, to, isFromBoundary: part.sourceRef !== from.part, row: UNPLACED };
    from.outgoing.push(flow);
    to.incoming.push(flow);
  }
  for (const { outgoing, boundaries } of nodes) {
    outgoing.sort((a, b) => boundaries.indexOf(a.part.sourceRef!) - boundaries.indexOf(b.part.sourceRef!));
  }
  let y = 0;
  const pictures = componentsOf(nodes).map(drawComponent);
  const figures = pictures.flatMap((picture) => {
    const top = y;
    y += picture.height + ROW_GAP;
    return moved(picture, { x: 0, y: top });
  });
  return { width: largest(pictures.map(({ width }) => width)), height: Math.max(0, y - ROW_GAP), figures };
}
