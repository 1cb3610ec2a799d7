// Times the test kit in a new process, as a test file meets it.
import { percentile } from "./statistics.js";

const ROUNDS = 9;
const DAYS = 30;

export const testKit = (language) => ({
  name: `test kit, ${language}`,
  needs: "probeTestKit",
  startsItsOwn: true,
  async run({ adapter, kit, report }) {
    const rounds = [];
    while (rounds.length < ROUNDS) rounds.push(await adapter.probeTestKit(kit, language));
    if (rounds.some(({ first, next }) => first.days !== DAYS || next.days !== DAYS)) {
      throw new Error(`wrong result: the clock did not move by ${DAYS} days`);
    }
    const median = (figure) => percentile(rounds.map(figure), 0.5);
    const figures = {
      "ms to load the SDK and the kit": ({ loading }) => loading,
      "ms to start": ({ first }) => first.start,
      "ms for both": ({ loading, first }) => loading + first.start,
      "ms to start the next": ({ next }) => next.start,
      [`ms for a workflow of ${DAYS} days`]: ({ first }) => first.run,
    };
    for (const [row, figure] of Object.entries(figures)) report(row, median(figure));
  },
});
