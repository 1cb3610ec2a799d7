// Deploying and evaluating large decision tables, with several hit policies and kinds of tests.
import { atSizes } from "../growth.js";
import { check, medianOf, milliseconds } from "../load.js";
import { total } from "../statistics.js";
import { createClient, integer, string } from "./client.js";
import { range } from "./models.js";
import { timeDeployment } from "./shapes.js";

/** A file has at most 500,000 XML elements, and each of these rules takes nine. */
const SIZES = [1000, 10_000, 50_000];
const REGIONS = ["north", "south", "east", "west", "centre"];
const GRADES = 7;

const regionOf = (n) => REGIONS[n % REGIONS.length];

/** Each test of an input is its FEEL, and the same in JavaScript. */
const ANY = ["-", () => true];
const is = (...texts) => [texts.map((text) => `"${text}"`).join(), (given) => texts.includes(given)];
const not = ([feel, passes]) => [`not(${feel})`, (given) => !passes(given)];
const within = (from, to) => [`[${from}..${to})`, (given) => given >= from && given < to];
const atLeast = (least) => [`&gt;= ${least}`, (given) => given >= least];
const startingWith = (prefix) => [`starts with(?, "${prefix}")`, (given) => given.startsWith(prefix)];

/** `rule(n)` gives the tests of `product`, `region` and `amount`, and the output. `hit` picks from those that match. */
const TABLES = {
  "unique, by texts": {
    policy: 'hitPolicy="UNIQUE"',
    rule: (n) => [is(`sku-${n}`), is(regionOf(n)), ANY, n],
    hit: (outputs) => outputs,
  },
  "first, by lists and ranges": {
    policy: 'hitPolicy="FIRST"',
    rule: (n) => [ANY, is(regionOf(n), regionOf(n + 2)), within(10 * n, 10 * n + 40), n],
    hit: (outputs) => outputs.slice(0, 1),
  },
  "sum, by negations and comparisons": {
    policy: 'hitPolicy="COLLECT" aggregation="SUM"',
    rule: (n) => [not(is(`sku-${n + 1}`)), is(regionOf(n)), atLeast(10 * n), n % 100],
    hit: (outputs) => [total(outputs)],
  },
  "priority, by ranges": {
    policy: 'hitPolicy="PRIORITY"',
    priorities: `<outputValues><text>${range(GRADES).join()}</text></outputValues>`,
    rule: (n) => [ANY, n % 3 ? ANY : not(is(regionOf(n + 1))), within(10 * n - 20, 10 * n + 20), n % GRADES],
    hit: (outputs) => [Math.min(...outputs)],
  },
  "rule order, by functions": {
    policy: 'hitPolicy="RULE ORDER"',
    rule: (n) => [startingWith(`sku-${n}`), ANY, atLeast(n), n],
    hit: (outputs) => outputs,
  },
};

function fileOf({ policy, priorities = "" }, rules) {
  const input = (name, type) =>
    `<input id="${name}"><inputExpression typeRef="${type}"><text>${name}</text></inputExpression></input>`;
  const entry = (kind, text) => `<${kind}Entry><text>${text}</text></${kind}Entry>`;
  const tests = (cells) => cells.slice(0, -1).map(([feel]) => entry("input", feel));
  const rule = (cells, n) => `<rule id="rule${n}">${tests(cells).join("")}${entry("output", cells.at(-1))}</rule>`;
  return {
    name: "rate.dmn",
    xml: `<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" id="rates" name="Rates" namespace="bench"
        xmlns:camunda="http://camunda.org/schema/1.0/dmn">
      <decision id="rate" name="Rate" camunda:historyTimeToLive="30"><decisionTable id="table" ${policy}>
        ${input("product", "string")}${input("region", "string")}${input("amount", "integer")}
        <output id="rate-output" name="rate" typeRef="integer">${priorities}</output>
        ${rules.map(rule).join("\n")}
      </decisionTable></decision>
    </definitions>`,
  };
}

/** It asks about what rule `n` is for. */
async function timeDecision(rest, { hit }, rules, n) {
  const given = [`sku-${n}`, regionOf(n), 10 * n + 5];
  const variables = { product: string(given[0]), region: string(given[1]), amount: integer(given[2]) };
  let rows;
  const decide = async () => (rows = await rest.post("/decision-definition/key/rate/evaluate", { variables }));
  const elapsed = await milliseconds(decide);
  const matches = rules.filter((cells) => given.every((value, at) => cells[at][1](value)));
  check("a decision", rows.map(({ rate }) => rate.value).join(), hit(matches.map((cells) => cells.at(-1))).join());
  return elapsed;
}

export const decisions = {
  name: "bpmn-decisions",
  needs: "hasInterfaces",
  async run({ engine, instances, report }) {
    const rest = createClient(engine.restPort);
    const sizes = SIZES.filter((size, at) => !at || size <= instances);
    await atSizes(report, sizes, async (size, note) => {
      for (const [name, table] of Object.entries(TABLES)) {
        const rules = range(size).map(table.rule);
        const definition = await timeDeployment(rest, fileOf(table, rules), (ms) => note(`${name}: deploy`, ms));
        const timed = (round) => timeDecision(rest, table, rules, Math.floor(size * (0.9 - 0.2 * round)) + round);
        note(`${name}: evaluate`, await medianOf(timed));
        await rest.undeploy(definition);
      }
    });
  },
};
