// Values of about a given size in JSON. They are the same in each run.

const WORDS = (
  'the order was sent to our warehouse in Zürich and "returned" after 14 days, since a parcel of €25.90 had no ' +
  "label.\nPlease check https://example.com/help?id=7 or call São Paulo 東京 before Friday"
).split(" ");

function randomFrom(seed) {
  return (below) => (seed = (seed * 48271) % 2147483647) % below;
}

/** Appends what `next` gives until their sizes add up to `bytes`. */
function collect(bytes, next) {
  const parts = [];
  for (let size = 0; size < bytes; size += Buffer.byteLength(JSON.stringify(parts.at(-1))) - 1) parts.push(next());
  return parts;
}

function text(bytes, random = randomFrom(bytes)) {
  return collect(bytes, () => WORDS[random(WORDS.length)]).join(" ");
}

function objects(bytes) {
  const random = randomFrom(bytes);
  return collect(bytes, () => ({
    id: random(1e9),
    customer: text(8 + random(16), random),
    total: random(100_000) / 100,
    isPaid: random(3) > 0,
    ...(random(2) && { tags: Array.from({ length: random(4) }, () => WORDS[random(WORDS.length)]) }),
    ...(random(3) && { address: { zip: String(10_000 + random(90_000)), floor: random(5) || null } }),
  }));
}

export const SAMPLES = { text, objects };
