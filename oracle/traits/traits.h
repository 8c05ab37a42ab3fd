#pragma once

#include <cstddef>
#include <vector>

#include "core/observation.h"
#include "core/run_record.h"
#include "oracle/traits/table.h"

namespace viewsmith {

// One place where a program has an essential.
struct TraitSite {
  Trait trait{};
  size_t place = 0;  // a position among the statements, inputs or returns, as the remedy needs
  size_t slot = 0;   // for Remedy::FreshOperand
  bool in_callee = false;  // of that statement, and so within reach only once that is inlined
};

struct FoundTraits {
  TraitSet traits;
  std::vector<TraitSite> sites;

  // By StorageId, if a trait of Topic::Memory was wanted: whether PyTorch takes it to be written.
  std::vector<bool> written_storages;
};

// Which of the wanted traits a program has; none unless it is ok. `expected` is the reference's
// observation of it. If that holds no record, the reference runs again. A program with a `main`
// has the traits of each of its calls, with the sites of the first call that has each.
FoundTraits find_traits(const Program& program, const Observation& expected,
                        const TraitSet& wanted);

// The same, asking the reference first.
FoundTraits find_traits(const Program& program, const TraitSet& wanted);

// Whether the operand is an index, a mask or a predicate, whose dtype the operator dictates.
bool is_selector(const Statement& statement, size_t slot);
bool is_selector(const Parameter& parameter);

}  // namespace viewsmith
