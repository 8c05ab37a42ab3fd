// Passes that change one argument of a call.

#include <algorithm>
#include <cstdlib>

#include "fuzz/minimizer/passes/passes.h"

namespace viewsmith::minimizer {
namespace {

// One argument of one statement, as it is now.
struct Site {
  Proposals& proposals;
  const Statement& statement;
  const StatementRecord& seen;
  size_t index;

  const Call& call() const { return *statement.call(); }
  const Parameter& parameter() const { return call().parameter(index); }
  const Argument& argument() const { return call().arguments[index]; }

  // Changes the call, if it still is of the same operator and on the same operands.
  void change(uint64_t key, std::function<void(Call&)> apply) const {
    proposals.add_for(id_of(statement), Proposals::key("argument", index, key),
                      [op = call().op, count = statement.operands.size(), apply = std::move(apply)](
                          Statement& changed, Program&) {
                        Call* own = std::get_if<Call>(&changed.action);
                        if (own == nullptr || own->op != op || changed.operands.size() != count) {
                          return false;
                        }
                        apply(*own);
                        renumber_slots(changed);
                        return true;
                      });
  }

  void set(uint64_t key, Argument value) const {
    change(key, [at = index, value = std::move(value)](Call& own) { own.arguments[at] = value; });
  }
};

template <class Visit>
void visit_sites(Proposals& proposals, Visit visit) {
  for (size_t position = 0; position < proposals.forward.body.size(); ++position) {
    const Statement& statement = proposals.forward.body[position];
    const Call* call = statement.call();
    if (call == nullptr || call->op == &literal_operator()) {
      continue;
    }
    for (size_t i = 0; i < call->arguments.size(); ++i) {
      visit(Site{proposals, statement, proposals.record.statements[position], i});
    }
  }
}

// A negative dimension or index, counted from the front instead.
void propose_positive(const Site& site, int64_t number) {
  if (number >= 0 || site.seen.operands.empty()) {
    return;
  }
  const Layout& self = site.seen.operands[0].layout;
  const Argument* dim = site.call().find("dim");
  if (site.parameter().name.starts_with("dim") || dim == nullptr || self.rank() == 0) {
    site.set(Proposals::key("positive"), Scalar(number + self.rank()));
    site.set(Proposals::key("positive", 1), Scalar(number + self.rank() + 1));
  } else if (const auto* along = std::get_if<Scalar>(dim)) {
    const int64_t rank = self.rank();
    const int64_t size = self.size[(along->integer() % rank + rank) % rank];
    site.set(Proposals::key("positive"), Scalar(std::max<int64_t>(number + size, 0)));
  }
}

// Drops an item from every list of the call, so that the lists of a foreach stay in step.
void propose_shorter_lists(const Site& site, const TensorSlots& list) {
  for (size_t item = 0; list.slots.size() > 1 && item < list.slots.size(); ++item) {
    site.change(Proposals::key("item", item, list.slots.size()), [item](Call& call) {
      for (Argument& argument : call.arguments) {
        auto* each = std::get_if<TensorSlots>(&argument);
        if (each != nullptr && item < each->slots.size()) {
          each->slots.erase(each->slots.begin() + static_cast<ptrdiff_t>(item));
        }
      }
    });
  }
}

std::vector<int64_t> smaller_than(int64_t number) {
  std::vector<int64_t> smaller;
  for (const int64_t each : {int64_t{0}, int64_t{1}, int64_t{2}, number / 2, number - 1}) {
    if (each >= 0 && (each < number || number < 0) && std::ranges::count(smaller, each) == 0) {
      smaller.push_back(each);
    }
  }
  if (number < -1) {
    smaller.push_back(-1);
  }
  return smaller;
}

void shrink_dims(const Site& site, const Dims& dims) {
  for (size_t i = 0; i < dims.size(); ++i) {
    Dims shorter = dims;
    shorter.erase(shorter.begin() + static_cast<ptrdiff_t>(i));
    site.set(Proposals::key("shorter", i, dims.size()), shorter);
    for (const int64_t entry : smaller_than(dims[i])) {
      Dims smaller = dims;
      smaller[i] = entry;
      site.set(Proposals::key("entry", i, entry), smaller);
    }
  }
  if (site.call().op->has(Tag::AddressesStorage) && site.call().find("stride") != nullptr &&
      !site.call().op->has(Tag::Rebinds) && site.parameter().name == "size") {
    for (size_t i = 0; i < dims.size(); ++i) {
      site.change(Proposals::key("drop dim", i, dims.size()), [i](Call& call) {
        for (Argument& argument : call.arguments) {
          if (auto* each = std::get_if<Dims>(&argument); each != nullptr && i < each->size()) {
            each->erase(each->begin() + static_cast<ptrdiff_t>(i));
          }
        }
      });
    }
  }
}

}  // namespace

void reset_arguments(Proposals& proposals) {
  visit_sites(proposals, [](const Site& site) {
    const Parameter& parameter = site.parameter();
    const Argument& argument = site.argument();
    if (parameter.default_value && argument != *parameter.default_value) {
      site.set(Proposals::key("default"), *parameter.default_value);
    }
    if (const auto* number = std::get_if<Scalar>(&argument)) {
      if (parameter.type == ParameterType::Int) {
        propose_positive(site, number->integer());
      }
    } else if (const auto* list = std::get_if<TensorSlots>(&argument)) {
      propose_shorter_lists(site, *list);
    } else if (std::holds_alternative<TensorSlot>(argument)) {
      if (site.index > 0 && site.call().op->has(Tag::TakesNumbers) && !parameter.alias.written) {
        site.set(Proposals::key("number"), Scalar(2));
      }
    } else if (std::holds_alternative<DType>(argument)) {
      for (const DType dtype : dtypes_by_plainness().first(3)) {
        site.set(Proposals::key("dtype", dtype), dtype);
      }
    } else if (std::holds_alternative<Dims>(argument) && !site.seen.results.empty() &&
               (parameter.name == "size" || parameter.name == "shape")) {
      site.set(Proposals::key("spelled out"), site.seen.results[0].layout.size);
    }
  });
}

void shrink_arguments(Proposals& proposals) {
  visit_sites(proposals, [](const Site& site) {
    if (const auto* dims = std::get_if<Dims>(&site.argument())) {
      shrink_dims(site, *dims);
    }
    const auto* number = std::get_if<Scalar>(&site.argument());
    if (number == nullptr || site.parameter().type == ParameterType::Bool) {
      return;
    }
    if (site.parameter().type == ParameterType::Float) {
      site.set(Proposals::key("value"), Scalar(0.0));
      return;
    }
    const bool is_position = site.parameter().type == ParameterType::Int;
    for (const int64_t smaller : smaller_than(is_position ? number->integer() : -1)) {
      site.set(Proposals::key("value", smaller), Scalar(smaller));
    }
  });
  for (const Statement& statement : proposals.forward.body) {
    const auto* item = std::get_if<Item>(&statement.action);
    for (const int64_t index : smaller_than(item != nullptr ? item->index : 0)) {
      proposals.add_for(id_of(statement), Proposals::key("item", index),
                        [index](Statement& changed, Program&) {
                          Item* own = std::get_if<Item>(&changed.action);
                          if (own != nullptr) {
                            own->index = index;
                          }
                          return own != nullptr;
                        });
    }
  }
}

}  // namespace viewsmith::minimizer
