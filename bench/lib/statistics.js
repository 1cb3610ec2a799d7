export const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
export const total = (numbers) => Object.values(numbers).reduce((a, b) => a + b, 0);
