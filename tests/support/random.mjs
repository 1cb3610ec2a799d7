import { createHash } from "node:crypto";

/** A repeatable source of random choices. Put `seed` in failure messages; PAWL_TEST_SEED replaces it. */
export function seededRandom(defaultSeed) {
  const seed = process.env.PAWL_TEST_SEED ?? String(defaultSeed);
  let draws = 0;
  const fraction = () => createHash("md5").update(`${seed}:${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const below = (limit) => Math.floor(fraction() * limit);
  return { seed, fraction, below, pick: (choices) => choices[below(choices.length)] };
}
