// The first step of a call on bags: the checks that embedding_bag shares with its shape function
// and its relatives.
#pragma once

#include <cstdint>

#include "runtime/bag/embedding_bag.h"
#include "runtime/context/call.h"

namespace sylvite::runtime {

using BagOptions = sylvite_embedding_bag_options;

struct BagShapes {
  TableFormat format;
  const char* table_name;
  DType type;  // Of the table's values.
  Sizes out;
  std::int64_t total_rows;
};

void check_indices(const Shape& indices);
// For the operators that sort them. A sort key has 32 bits for the entry.
void check_few_enough_to_sort(const Shape& indices);
void check_row_stride(const Tensor& weight);
// Returns the number of rows in the whole table.
std::int64_t check_window(std::int64_t total_rows, std::int64_t first_row, std::int64_t rows);

// `options` are the lookup's, as read_options gives them.
BagShapes infer_bags(const sylvite_bag_lookup& lookup, const BagOptions& options);

// Fills in the rest of `entries`, which has its tensors.
BagShapes finish_checks(BagEntries& entries, const Shape& weight, const BagOptions& options);

// Checks everything but overlaps.
BagProblem read_bag_problem(const Call& call, const sylvite_bag_lookup& lookup,
                            const BagOptions& options, const Tensor& out);

}  // namespace sylvite::runtime
