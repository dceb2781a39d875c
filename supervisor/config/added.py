"""A task that `supervise add` is given on its command line."""

from collections.abc import Callable, Iterable

from boundary.patterns import Pattern
from boundary.problems import BadValue, Problem
from boundary.verdict import Scope
from supervisor.config.inline import scope_of
from supervisor.config.secrets import conceal
from supervisor.config.spec import AgentSpec, NotifySpec
from supervisor.config.surroundings import Surroundings
from supervisor.config.task_file import BAD_ID, Settings
from supervisor.config.task_ids import new_id
from supervisor.config.tasks import NewTask, Task


def added_task(
    given: NewTask,
    agent: AgentSpec | None,
    settings: Settings,
    around: Surroundings,
    is_taken: Callable[[str], bool],
    problems: list[Problem],
) -> Task:
    """The task file's defaults apply, but for those of the scope, the agent and `overlap`."""
    if given.id is not None and (not given.id or BAD_ID.search(given.id)):
        problems.append(
            Problem("--id", None, f"{given.id!r} cannot be an id", "leave out slashes and line breaks")
        )
    words, defaults = [word.strip() for word in given.scope.split(",")], settings.spec.defaults
    if not all(words):
        hint = "give owners or paths, with commas between them; '.' is all that is not reserved"
        problems.append(Problem("--scope", None, f"{given.scope!r} is no scope", hint))
    scope = scope_of(list(filter(None, words)), "--scope", around, problems)
    allow = (*defaults.allow, *allowed(given.allow, problems))
    notify = settings.workload.notify
    return Task(
        given.id or new_id(conceal(given.prompt), given.run, is_taken),
        Scope(scope.owners, scope.paths, defaults.protect, allow=tuple(dict.fromkeys(allow))),
        given.prompt.strip(),
        agent,
        given.run,
        needs=tuple(dict.fromkeys(given.needs)),
        timeout=defaults.timeout,
        retries=defaults.retries,
        budget=defaults.budget,
        pool=defaults.pool,
        gates=defaults.gates,
        review=given.review or defaults.review,
        continues=defaults.again == "continue" if defaults.again else bool(agent and agent.reads_prompts),
        starts_afresh=defaults.again == "fresh",
        notify=notify if notify != NotifySpec() else None,
    ).under(given.overlap or "merge")


def allowed(texts: Iterable[str], problems: list[Problem]) -> list[Pattern]:
    """The patterns of --allow."""
    patterns = []
    for text in texts:
        try:
            patterns.append(Pattern.parse(text))
        except BadValue as error:
            problems.append(error.at("--allow"))
    return patterns
