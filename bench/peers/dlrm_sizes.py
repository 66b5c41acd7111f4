"""MLPerf's 26 tables and their bags, for serving and for training. The tables are capped."""

import torch

MOST_ROWS = 200_000
LENGTHS = 3, 2, 1, 2, 6, 1, 1, 1, 1, 7, 3, 8, 1, 6, 9, 5, 1, 1, 1, 12, 100, 27, 10, 3, 1, 1
# fmt: off
TABLE_ROWS = (
    MOST_ROWS, 39060, 17295, 7424, 20265, 3, 7122, 1543, 63, MOST_ROWS, MOST_ROWS, MOST_ROWS, 10,
    2209, 11938, 155, 4, 976, 14, MOST_ROWS, MOST_ROWS, MOST_ROWS, MOST_ROWS, 12973, 108, 36,
)
# fmt: on
VECTORS = len(TABLE_ROWS) + 1
BELOW_DIAGONAL = (torch.tril_indices(VECTORS, VECTORS, -1) * torch.tensor([[VECTORS], [1]])).sum(0)
