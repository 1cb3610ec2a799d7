// Gives each node of a graph a column and a row, as people draw processes: the longest path goes straight from left to
// right, and each branch has a row of its own below all that it passes. So no link has to cross a node.

export interface Cell {
  /** Boundary events' links are among those of their activity. */
  outgoing: Link[];
  incoming: Link[];
  column: number;
  row: number;
}

export interface Link {
  from: Cell;
  to: Cell;
  /** It cannot leave straight to the right. */
  isFromBoundary: boolean;
  /** The row along which it runs. */
  row: number;
}

export const UNPLACED = -1;

/** The parts of the graph that no link joins, each in the order of `cells`. */
export function componentsOf<Item extends Cell>(cells: Item[]): Item[][] {
  const homes = new Map<Cell, Item[]>();
  const components: Item[][] = [];
  for (const cell of cells) {
    if (!homes.has(cell)) {
      const home: Item[] = [];
      const reached = new Set<Cell>([cell]);
      for (const member of reached) {
        homes.set(member, home);
        for (const { from, to } of [...member.outgoing, ...member.incoming]) reached.add(from).add(to);
      }
      components.push(home);
    }
    homes.get(cell)!.push(cell);
  }
  return components;
}

/** Each cell comes after all that it leads to, except by a link that closes a loop. */
function endsFirst(roots: Cell[]): Cell[] {
  const order: Cell[] = [];
  const seen = new Set<Cell>();
  const path = [{ cell: undefined as Cell | undefined, rest: roots.toReversed() }];
  for (let top; (top = path.at(-1));) {
    const next = top.rest.pop();
    if (!next) {
      path.pop();
      if (top.cell) order.push(top.cell);
    } else if (!seen.has(next)) {
      seen.add(next);
      path.push({ cell: next, rest: next.outgoing.map(({ to }) => to).reverse() });
    }
  }
  return order;
}

/** Sets the columns. Gives the length of the longest path from each cell. */
function assignColumns(roots: Cell[]): Map<Cell, number> {
  const lengths = new Map<Cell, number>();
  const forward: Link[] = [];
  for (const cell of endsFirst(roots)) {
    const links = cell.outgoing.filter(({ to }) => lengths.has(to));
    lengths.set(cell, 1 + links.reduce((most, { to }) => Math.max(most, lengths.get(to)!), 0));
    for (const link of links) forward.push(link);
  }
  for (const { from, to } of forward.reverse()) to.column = Math.max(to.column, from.column + 1);
  return lengths;
}

/** Places one component. Its first cell without incoming links begins the top row. */
export function arrange(cells: Cell[]) {
  const roots = [...cells.filter(({ incoming }) => incoming.length === 0), ...cells];
  const lengths = assignColumns(roots);
  const promise = ({ to }: Link) => (to.row === UNPLACED ? lengths.get(to)! : 0);
  const onward = (cell: Cell) =>
    cell.outgoing
      .filter((link) => !link.isFromBoundary && link.to.column > cell.column)
      .sort((a, b) => promise(b) - promise(a))[0];
  /** The first free row of each column. */
  const free: number[] = [];
  const pending: Link[] = [];

  /** Follows unplaced cells from `start`, until they end or join a placed one. */
  function placeBranch(start: Cell, entry?: Link) {
    const [chain, links]: [Cell[], Link[]] = [[], entry ? [entry] : []];
    let end = start;
    while (end.row === UNPLACED) {
      chain.push(end);
      const link = onward(end);
      if (!link) break;
      links.push(link);
      end = link.to;
    }
    const columns = [(entry?.from ?? start).column, start.column, end.column];
    const [left, right] = [Math.min(...columns), Math.max(...columns)];
    let row = 0;
    for (let column = left; column <= right; column++) row = Math.max(row, free[column] ?? 0);
    for (let column = left; column <= right; column++) free[column] = row + 1;
    for (const item of [...chain, ...links]) item.row = row;
    // The last cell's branches come first, and so lie innermost.
    for (const cell of chain) for (const link of cell.outgoing.toReversed()) pending.push(link);
  }

  for (const root of roots) {
    if (root.row === UNPLACED) placeBranch(root);
    for (let link; (link = pending.pop());) if (link.row === UNPLACED) placeBranch(link.to, link);
  }
}
