#include "oracle/profile.h"

#include <algorithm>

namespace viewsmith {

Scope declared_scope(const Profile& profile) {
  Scope scope{.plain_inputs = profile.plain_inputs};
  const char* field = "operators";
  try {
    if (profile.operators) {
      scope.operators = only_operators(*profile.operators);
    }
    field = "skip_operators";
    scope.operators = scope.operators - OperatorSet::named(profile.skip_operators);
  } catch (const InputError& error) {
    fail<InputError>("the profile's `{}`: {}", field, error.what());
  }
  if (profile.dtypes) {
    scope.dtypes = {};
    for (const DType dtype : *profile.dtypes) {
      scope.dtypes.add(dtype);
    }
  }
  return scope;
}

std::vector<std::string> parts_not_shown(const Profile& profile) {
  const Shown& shows = profile.shows;
  std::vector<std::string> names;
  for (const auto& [name, is_shown] : {std::pair<const char*, bool>{"inputs", shows.inputs},
                                       {"storages", shows.storages},
                                       {"aliasing", shows.aliasing},
                                       {"strides", shows.strides},
                                       {"prints", shows.prints}}) {
    if (!is_shown) {
      names.emplace_back(name);
    }
  }
  return names;
}

Contract make_contract(const Profile& profile) {
  Contract contract{.unsupported = profile.unsupported,
                    .refusals = profile.refusals,
                    .scope = declared_scope(profile)};
  if (!profile.callers) {
    contract.unsupported.push_back(
        {Trait::Main, "it has a `main`, which this target does not run"});
    contract.takes_repeated_calls = profile.calls_twice;
  }
  if (!profile.callers || !profile.shows.gradients) {
    contract.unsupported.push_back(
        {Trait::RequiresGrad, "it has a tensor that requires grad, and this target shows none"});
  }
  if (!profile.excuses.empty()) {
    contract.excuses = [all = profile.excuses](const Mismatch& mismatch, const Program& program,
                                               const Observation& expected) {
      return std::ranges::any_of(
          all, [&](Leniency leniency) { return excuses(leniency, mismatch, program, expected); });
    };
  }
  return contract;
}

}  // namespace viewsmith
