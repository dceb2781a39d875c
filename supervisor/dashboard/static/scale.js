// Maps times to positions from 0 to 100. A long stretch in which nothing ran, such as a night's wait for a
// person, is folded, or it would squeeze all the work into a sliver.

const STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];
const LONG = 60;
const FOLDED_SHARE = 0.15;

/** `busy` holds [start, end] pairs. */
export function timeScale(start, end, busy) {
  const gaps = [];
  let reached = start;
  for (const [from, to] of [...busy.sort((a, b) => a[0] - b[0]), [end, end]]) {
    if (from > reached) gaps.push([reached, from]);
    reached = Math.max(reached, to);
  }
  const worked = Math.max(0.1, end - start - gaps.reduce((sum, [from, to]) => sum + to - from, 0));
  const folds = gaps.filter(([from, to]) => to - from > Math.max(LONG, worked / 2));
  const foldWidth = worked * FOLDED_SHARE;
  const unfolded = (time) => folds.reduce((sum, [from, to]) =>
    sum - Math.min(1, Math.max(0, (time - from) / (to - from))) * (to - from - foldWidth), time - start);
  const extent = Math.max(0.1, unfolded(end));
  const at = (time) => Math.min(100, Math.max(0, (100 * unfolded(time)) / extent));

  /** At most `most` round offsets from the start, none inside a fold. */
  function ticks(most) {
    const step = STEPS.find((each) => extent / each <= most) ?? extent / most;
    const edges = [start, ...folds.flat(), end];
    const found = [];
    for (let index = 0; index < edges.length; index += 2) {
      for (let n = Math.ceil((edges[index] - start) / step); start + n * step <= edges[index + 1]; n++) {
        found.push(n * step);
      }
    }
    const room = 60 / most;
    const clear = (x) => x < 100 - room && folds.every(([from, to]) => x < at(from) - room || x >= at(to));
    return found.filter((offset) => clear(at(start + offset)));
  }

  return { at, ticks, folds };
}
