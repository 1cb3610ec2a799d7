export const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
export const total = (numbers) => Object.values(numbers).reduce((a, b) => a + b, 0);

/** Awaits `take(index)` `count` times. Gives a function for the median of a figure that it reads from each result. */
export async function takeRounds(count, take) {
  const rounds = [];
  while (rounds.length < count) rounds.push(await take(rounds.length));
  return (figure) => percentile(rounds.map(figure), 0.5);
}
