"""The largest set of items of which none lies below another. Sets of items are the bits of an integer."""

from collections.abc import Sequence


def largest_antichain(below: Sequence[int], left_out: int = 0) -> list[int]:
    """The largest set of items of which none lies below another.

    `below[i]` is all that lies below item i, directly or not. Of equal sets, this gives the lowest.

    By Dilworth's and Kőnig's theorems: match as many items as possible with one below them, and
    take those that the last, failed search reached from above but not from below.
    """
    everything = unmatched = ((1 << len(below)) - 1) & ~left_out
    matched_with: dict[int, int] = {}
    seeking = [item for item in range(len(below)) if not left_out >> item & 1]
    while True:
        unseen, reached, failed = everything, set(), []
        for first in seeking:
            uppers, lowers = [first], list[int]()
            while uppers:
                reached.add(uppers[-1])
                if free := below[uppers[-1]] & unmatched:
                    lowers.append(free.bit_length() - 1)
                    unmatched ^= 1 << lowers[-1]
                    matched_with.update(zip(lowers, uppers, strict=True))
                    break
                if taken := below[uppers[-1]] & unseen:
                    lowers.append(taken.bit_length() - 1)
                    unseen ^= 1 << lowers[-1]
                    uppers.append(matched_with[lowers[-1]])
                else:
                    del uppers[-1:], lowers[-1:]
            else:
                failed.append(first)
        if len(failed) == len(seeking):
            covered = 0
            for item in reached:
                covered |= below[item]
            return [item for item in sorted(reached) if not covered >> item & 1]
        seeking = failed
