// The base of the CUDA generators that serve one table or several. It reads the description of each
// table that the runtime passes at a launch.
#pragma once

#include <Halide.h>

#include <cstddef>

#include "generators/common/fields.h"
#include "generators/common/kernel_generator.h"
#include "generators/common/maths.h"
#include "protocol/table_description.h"

namespace sylvite::generators {

using protocol::kLookupWords, protocol::kMostLookups, protocol::kPageBits,
    protocol::TableDescription;

// `memory` is (element, offset in a page, page), and its first two strides are 1.
inline Halide::Expr read_at(const Halide::ImageParam& memory, const Halide::Expr& offset,
                            const Halide::Expr& element = 0) {
  const Halide::Expr in_page = Halide::cast<int32_t>(offset & ((1 << kPageBits) - 1));
  return promised_read(memory, {element, in_page, Halide::cast<int32_t>(offset >> kPageBits)});
}

inline void as_memory(Halide::ImageParam memory) {
  start_at_zero(memory);
  memory.dim(1).set_stride(1).dim(2).set_stride(1 << kPageBits);
}

template <class Derived>
class ReadsLookups : public KernelGenerator<Derived> {
 public:
  Halide::GeneratorInput<int64_t[kLookupWords]> only_lookup{"only_lookup"};
  Halide::GeneratorInput<Halide::Buffer<int64_t, 2>> lookups{"lookups"};  // (word, table)
  Halide::GeneratorInput<int> bags{"bags", 0, 0, INT32_MAX};              // Of each table.

 protected:
  Halide::Expr last_table() { return lookups.dim(1).max(); }

  // Bags are numbered through the tables, with one to spare after each table's last.
  Halide::Expr table_of_bag(const Halide::Expr& bag) {
    return only_if(last_table() > 0, max(bag, 0) / (bags + 1), 0);
  }

  Halide::Expr table_of_entry(const Halide::Expr& entry) {
    // Bounds inference would do the search's loads on the host, but it cannot see past a popcount.
    const auto opaque = [](const Halide::Expr& table) {
      return Halide::cast<int32_t>(
          popcount((Halide::Expr(1U) << Halide::cast<uint32_t>(table)) - 1));
    };
    Halide::Expr table = 0;
    for (int step = kMostLookups / 2; step > 0; step /= 2) {
      const Halide::Expr trial = min(table + step, last_table());
      const Halide::Expr first_entry =
          field_of(stored_words(trial), &TableDescription::first_entry);
      table = opaque(select(first_entry <= entry, trial, table));
    }
    return only_if(last_table() > 0, table, 0);
  }

  Fields stored_words(const Halide::Expr& table) {
    start_at_zero(lookups);
    lookups.dim(1).set_stride(kLookupWords);
    Fields words(kLookupWords);
    for (int i = 0; i < kLookupWords; ++i) {
      // Past the Func that wraps an input, so that a `where` on this can go outside other stages.
      words[i] = read_directly(lookups, {i, clamp(table, 0, last_table())});
    }
    return words;
  }

  Fields words_of(const Halide::Expr& table) {
    Fields words = stored_words(table);
    for (int i = 0; i < kLookupWords; ++i)
      words[i] = only_if(last_table() > 0, words[i], only_lookup[i]);
    return words;
  }

  template <class Field>
  static Halide::Expr field_of(const Fields& words, Field TableDescription::* field) {
    static constexpr TableDescription kSample{};
    const auto byte = static_cast<int>(reinterpret_cast<const std::byte*>(&(kSample.*field)) -
                                       reinterpret_cast<const std::byte*>(&kSample));
    return Halide::cast<Field>(words[byte / 8] >> (byte % 8 * 8));
  }

  template <class Field>
  Halide::Expr get(Field TableDescription::* field, const Halide::Expr& table) {
    return field_of(words_of(table), field);
  }
};

}  // namespace sylvite::generators
