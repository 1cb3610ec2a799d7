const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The medians of the middle and the last third of a series. The first third is for caches to fill. */
export function levels(series) {
  const third = Math.floor(series.length / 3);
  return { middle: median(series.slice(-2 * third, -third)), last: median(series.slice(-third)) };
}

export function hasGrown(series, allowance) {
  const { middle, last } = levels(series);
  return last - middle > allowance;
}
