// On CUDA, the tables of a call share launches where they can. This sorts them into such sets.
#pragma once

#include <algorithm>
#include <span>
#include <type_traits>
#include <vector>

#include "runtime/bag/embedding_bag_prepared.h"
#include "runtime/core/index_faults.h"

namespace sylvite::runtime {

template <class Table>
using TableSet = std::vector<const Table*>;

// Tables share a set if kind_of() gives them one kind, and may_join(set, table) agrees. A table
// with no kind is alone. Calls run(set) for each, and returns the first kernel's name.
template <class Table>
const char* for_sets_of_tables(std::span<const Table> tables, auto kind_of, auto may_join,
                               auto run) {
  struct Gathered {
    std::invoke_result_t<decltype(kind_of), const Table&> kind;
    TableSet<Table> tables;
    std::int64_t room = 0;
  };
  std::vector<Gathered> sets;
  for (const Table& table : tables) {
    const auto kind = kind_of(table);
    const std::int64_t room = PreparedEntries::room_for(table);
    const auto found = std::ranges::find_if(sets, [&](const Gathered& set) {
      return kind && set.kind == kind && set.tables.size() < protocol::kMostLookups &&
             set.room + room < kMaxEntries && may_join(set.tables, table);
    });
    Gathered& set = found != sets.end() ? *found : sets.emplace_back(Gathered{kind});
    set.tables.push_back(&table);
    set.room += room;
  }

  const char* kernel = "";
  for (const Gathered& set : sets) {
    const char* const name = in_lookup(set.tables.front()->number, [&] { return run(set.tables); });
    if (*kernel == '\0') kernel = name;
  }
  return kernel;
}

}  // namespace sylvite::runtime
