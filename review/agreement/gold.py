"""Whether someone's answers on gold items show that they are under the bar."""

from collections.abc import Sequence

import numpy as np

DEFAULT_BAR = 0.85
# The chance that someone at or above the bar is ever paused, however long they work.
FALSE_PAUSE = 0.05

# How many times the bar's odds of an error they might have, and the weight of each suspicion.
# The large factor catches a guesser soon; the small one catches a near miss in the end.
_ODDS = np.array([[4.0], [1.5]])
_ODDS_WEIGHTS = np.array([[0.9], [0.1]])
_POOR_FROM_THE_START = 0.8


def should_pause(results: Sequence[bool], bar: float = DEFAULT_BAR) -> bool:
    """Ask after each gold answer, with all since the person last qualified, oldest first.

    The evidence is a likelihood ratio, averaged over the answer at which they may have fallen
    under the bar, so a good past buys no credit. The weights add up to 1, and so Ville's
    inequality bounds the chance of a false pause over a whole career, which a CUSUM cannot.
    """
    if not 0 < bar < 1:
        # Nobody is under a bar of 0, and one error proves that they are under a bar of 1.
        return bar >= 1 and not all(results)
    if not len(results):
        return False
    steps = np.log(np.where(results, 1.0, _ODDS) / (bar + _ODDS * (1 - bar)))
    since = steps[:, ::-1].cumsum(axis=1)[:, ::-1]
    later = np.arange(1.0, len(results))
    starts = np.append(_POOR_FROM_THE_START, (1 - _POOR_FROM_THE_START) / (later * (later + 1)))
    evidence = np.logaddexp.reduce(since + np.log(starts * _ODDS_WEIGHTS), axis=None)
    return bool(evidence >= -np.log(FALSE_PAUSE))
