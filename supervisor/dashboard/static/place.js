// Where the reader is. It is all in the URL, so that a reload keeps it and Back undoes a step.
//
// run: the one shown, else the newest. state, owner, find: the timeline's filters.
// task, of, attempt: the sheet, for that task of that run. log: the sheet, for a check.

const NO_SHEET = { task: null, of: null, attempt: null, log: null };
let onMove;

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function watchPlace(listener) {
  onMove = listener;
  addEventListener("popstate", listener);
}

const address = (wanted) => `#${new URLSearchParams(Object.entries(wanted).filter(([, value]) => value))}`;

/** A change that Back does not undo, such as a letter typed into a filter. */
export function adjust(changes) {
  history.replaceState(history.state, "", address({ ...place(), ...changes }));
  onMove();
}

function step(wanted, state) {
  history.pushState(state, "", address(wanted));
  onMove();
}

export const showRun = (run) => step({ run }, null);

let shownRun = null;
export function noteShownRun(run) {
  shownRun = run;
}

/** The run behind the sheet stays the same while it is open, even if a newer one starts. */
const openSheet = (changes) => step({ ...place(), run: shownRun, ...NO_SHEET, ...changes }, { isSheet: true });
export const openTask = (run, task) => openSheet({ task, of: run === shownRun ? null : run });
export const openCheck = (log) => openSheet({ log });

export function closeSheet() {
  if (history.state?.isSheet) history.back();
  else adjust(NO_SHEET);
}
