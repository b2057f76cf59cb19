/**
 * Cut a text wherever a span starts or ends. Offsets count code points, and spans may overlap or be empty.
 * Each piece lists the indices of the spans that cover it, and of those that end with it.
 */
export function pieces(text, spans) {
  const points = Array.from(text);
  const cuts = new Set([0, points.length, ...spans.flatMap(({ start, end }) => [start, end])]);
  const sorted = [...cuts].filter((cut) => cut <= points.length).sort((a, b) => a - b);
  const starting = Map.groupBy(spans.keys(), (at) => spans[at].start);
  let covering = [];
  return sorted.slice(1).map((end, at) => {
    const start = sorted[at];
    covering = [...covering, ...(starting.get(start) ?? [])].filter((index) => spans[index].end > start);
    const ending = covering.filter((index) => spans[index].end === end);
    return { text: points.slice(start, end).join(""), covering, ending };
  });
}
