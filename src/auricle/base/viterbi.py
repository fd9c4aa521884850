"""The likeliest sequence of labels, such as speakers or languages."""

import numpy as np

from auricle.base.arrays import Floats, Ints


def best_path(scores: Floats, change_costs: Floats) -> Ints:
    """Viterbi: a column for each row of `scores`, paying change_costs[i] to change after row i."""
    totals, columns = scores[0], np.arange(scores.shape[1], dtype=np.int16)
    sources = np.empty((len(change_costs), len(columns)), np.int16)
    for row, cost in enumerate(change_costs):
        best = totals.argmax()
        changed = totals[best] - cost
        sources[row] = np.where(totals >= changed, columns, best)
        totals = np.maximum(totals, changed) + scores[row + 1]
    path = [int(totals.argmax())]
    for source in sources[::-1]:
        path.append(int(source[path[-1]]))
    return np.array(path[::-1])
