"""Which owners can run together. Two cannot if one depends on the other, directly or not."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from boundary.antichain import largest_antichain

Dependencies = Mapping[str, Sequence[str]]


@dataclass
class Waves:
    #: Dependencies come first. The owners on one cycle each get a wave of their own.
    waves: list[list[str]]
    cycles: list[list[str]]
    #: For each owner, how many others depend on it, directly or not.
    dependents: dict[str, int]
    #: As many owners as can ever run together, which may be more than any wave holds.
    largest: list[str]
    #: The owners that are not known to be independent of any other. They take the last waves, one each.
    unsure: list[str] = field(default_factory=list)


def arrange(dependencies: Dependencies, unknown: Collection[str] = (), aside: Collection[str] = ()) -> Waves:
    """An `unknown` owner may use any other, so it shares no wave, and nor does one that depends on it.

    Those `aside` are left out of the largest set.
    """
    components = list(_components(dependencies))
    unsure = set(unknown)
    for component in components if unknown else ():
        if any(name in unsure or not unsure.isdisjoint(dependencies[name]) for name in component):
            unsure.update(component)
    waves: list[list[str]] = []
    free_from = dict.fromkeys(dependencies, 0)  # the first wave in which an owner's dependents may run
    for component in components:
        if component[0] in unsure:
            continue
        start = 0
        for name in component:
            for used in dependencies[name]:
                if free_from[used] > start:
                    start = free_from[used]
        for index, name in enumerate(component, start):
            if index == len(waves):
                waves.append([])
            waves[index].append(name)
            free_from[name] = start + len(component)
    alone = [name for component in components for name in component if name in unsure]
    waves += ([name] for name in alone)
    # Sets as bits, which keeps the closure of thousands of owners cheap. Each owner has a bit.
    # Users count as below, so the largest set leaves out the hubs.
    users = dict.fromkeys(dependencies, 0)
    dependents: dict[str, int] = {}
    below: list[int] = []
    spare, uncounted = 0, {*unsure, *aside}
    for component in reversed(components):
        bits = 0
        for name in component:
            bits |= users[name]
        own = ((1 << len(component)) - 1) << len(below)
        # On a cycle, one that counts stands for the rest.
        if len(component) > 1 or component[0] in uncounted:
            first = next((at for at, name in enumerate(component) if name not in uncounted), None)
            spare |= own if first is None else own & ~(1 << len(below) + first)
        below += [bits] * len(component)
        bits |= own
        for name in component:
            dependents[name] = bits.bit_count() - 1
            for used in dependencies[name]:
                users[used] |= bits
    names = list(dependents)
    largest = sorted(names[index] for index in largest_antichain(below, spare))
    largest = largest or [name for name in alone if name not in aside][:1]
    cycles = [component for component in components if len(component) > 1]
    return Waves([sorted(wave) for wave in waves], cycles, dependents, largest, alone)


def _components(dependencies: Dependencies) -> Iterator[list[str]]:
    """Strongly connected components, dependencies first: Tarjan's method, without recursion."""
    low: dict[str, int] = {}
    placed = len(dependencies)  # the low of an owner whose component was given: above any place on the stack
    stack: list[str] = []
    trail: list[tuple[str, int, Iterator[str]]] = []

    def enter(name: str) -> None:
        low[name] = len(stack)
        trail.append((name, len(stack), iter(dependencies[name])))
        stack.append(name)

    for first in dependencies:
        if first not in low:
            enter(first)
        while trail:
            name, position, rest = trail[-1]
            for used in rest:
                if used not in low:
                    enter(used)
                    break
            else:
                trail.pop()
                low[name] = min((position, *map(low.__getitem__, dependencies[name])))
                if low[name] == position:
                    component = stack[position:]
                    del stack[position:]
                    for member in component:
                        low[member] = placed
                    yield sorted(component)
