// usage: node bench/chart.js RESULTS.json >chart.svg
// Draws the headline rows of a file from `run --json`: a panel for each row, and a bar for each engine.
import { readFileSync } from "node:fs";
import { format } from "./lib/table.js";

const HEADLINES = {
  "throughput 64: workflows/s": "Three-step workflows a second, 64 at once",
  "throughput 512: workflows/s": "Three-step workflows a second, 512 at once",
  "latency: p50 ms": "One three-step workflow, p50 ms",
  "latency: p99 ms": "One three-step workflow, p99 ms",
  "long 10,000: s": "10,000 steps in sequence, s",
  "fanout 1,000: s": "1,000 steps in parallel, s",
  "parked: events/s": "Waiting workflows woken a second",
  "footprint, server and database: ms to ready": "Server and database: ms until ready",
  "footprint: idle memory MiB, server and database": "Server and database: MiB when idle",
  "parked: memory MiB, server and database": "Server and database: MiB after parking",
};
const NAMES = {
  restate: "Restate",
  temporal: "Temporal",
  dbos: "DBOS",
  camunda: "Camunda",
  pawl: "Pawl",
  "pawl-postgres": "Pawl, PostgreSQL",
  "pawl-cluster": "Pawl, cluster",
};
const COLUMNS = 2;
const [MARGIN, PANEL, LABEL, BAR, HEAD, LINE] = [20, 440, 120, 240, 26, 22];

// It has a background of its own, because a page's theme need not be the one that an image is told of.
const STYLE = `
  svg { --back: #fff; --text: #1f2328; --faint: #59636e; --peer: #9aa4af; --own: #0969da; font: 13px system-ui, sans-serif }
  @media (prefers-color-scheme: dark) {
    svg { --back: #0d1117; --text: #e6edf3; --faint: #9198a1; --peer: #656c76; --own: #4493f8 }
  }
  text { fill: var(--text) } .title { font-weight: 600 } .note { fill: var(--faint); font-weight: 400; font-size: 12px }
  .back { fill: var(--back) } .peer { fill: var(--peer) } .own { fill: var(--own) }`;

const escaped = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

/** Bars begin at zero, on a linear scale. A figure that is no number, such as "cap", gets none. */
function drawBars(values, engines) {
  const most = Math.max(...engines.map(({ name }) => values[name]).filter(Number.isFinite));
  return engines.map(({ name, isPeer }, index) => {
    const y = HEAD + index * LINE;
    const width = Number.isFinite(values[name]) ? Math.max(1, Math.round((BAR * values[name]) / most)) : 0;
    return `<text x="${LABEL - 8}" y="${y + 12}" text-anchor="end">${escaped(NAMES[name] ?? name)}</text>
      <rect class="${isPeer ? "peer" : "own"}" x="${LABEL}" y="${y}" width="${width}" height="15"/>
      <text x="${LABEL + width + 6}" y="${y + 12}">${escaped(format(values[name]))}</text>`;
  });
}

function drawChart({ rows, engines, cores, cpu, syncDelay }) {
  const panels = Object.entries(HEADLINES)
    .filter(([row]) => row in rows)
    .map(([row, title]) => ({ title, ...rows[row], shown: engines.filter(({ name }) => name in rows[row].values) }));
  if (panels.length === 0) throw new Error("it has none of the headline rows");

  const drawn = [];
  let top = MARGIN;
  while (panels.length > 0) {
    const line = panels.splice(0, COLUMNS);
    for (const [column, { title, better, values, shown }] of line.entries()) {
      drawn.push(`<g transform="translate(${MARGIN + column * PANEL} ${top})">
      <text class="title" y="13">${title}<tspan class="note" dx="8">${better} is better</tspan></text>
      ${drawBars(values, shown).join("\n      ")}\n    </g>`);
    }
    top += HEAD + LINE * Math.max(...line.map(({ shown }) => shown.length)) + MARGIN;
  }
  const note = `${cores} cores of ${cpu}. Every step is synced${syncDelay ? `, with ${syncDelay} ms added` : ""}.`;
  const [width, height] = [MARGIN + COLUMNS * PANEL, top + 8 + MARGIN];
  return `<svg xmlns="http://www.w3.org/2000/svg" role="img" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
    <title>Pawl beside other workflow engines</title>
    <style>${STYLE}</style>
    <rect class="back" width="100%" height="100%" rx="6"/>
    ${drawn.join("\n    ")}
    <text class="note" x="${MARGIN}" y="${top + 8}">${escaped(note)}</text>\n</svg>`;
}

const [file, ...rest] = process.argv.slice(2);
try {
  if (!file || rest.length > 0) throw new Error("usage: node bench/chart.js RESULTS.json >chart.svg");
  const results = JSON.parse(new TextDecoder().decode(readFileSync(file)));
  if (!results?.rows || !results.engines) throw new Error("it is not from `bench/run --json`");
  console.log(drawChart(results));
} catch (error) {
  console.error(file ? `${file}: ${error.message}` : error.message);
  process.exitCode = 2;
}
