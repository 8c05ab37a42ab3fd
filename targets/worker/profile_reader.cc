#include "targets/worker/profile_reader.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "core/errors.h"
#include "core/spelling.h"
#include "targets/target.h"

namespace viewsmith {
namespace {

using Json = nlohmann::json;

constexpr int64_t kLargestPack = 4096;

[[noreturn]] void reject(const Json& value, std::string_view wanted) {
  fail<TargetError>("expected {}, but got {}", wanted, quote(value.dump()));
}

[[noreturn]] void reject_name(std::string_view name, std::string_view what,
                              const std::vector<std::string_view>& known) {
  fail<TargetError>("{} is no {}{}", quote(name), what, did_you_mean(name, known));
}

void read_into(bool& flag, const Json& value) {
  if (!value.is_boolean()) {
    reject(value, "true or false");
  }
  flag = value;
}

void read_into(std::string& word, const Json& value) {
  if (!value.is_string()) {
    reject(value, "a string");
  }
  word = value;
}

// An empty string is never a name, and as a refusal it would match every error.
std::vector<std::string> read_names(const Json& value) {
  const auto is_name = [](const Json& item) {
    return item.is_string() && !item.get_ref<const std::string&>().empty();
  };
  if (!value.is_array() || !std::all_of(value.begin(), value.end(), is_name)) {
    reject(value, "a list of strings that are not empty");
  }
  return value;
}

void read_into(std::vector<std::string>& names, const Json& value) { names = read_names(value); }

template <auto Member>
void read_member(Profile& profile, const Json& value) {
  read_into(profile.*Member, value);
}

void read_operators(Profile& profile, const Json& value) { profile.operators = read_names(value); }

void read_dtypes(Profile& profile, const Json& value) {
  std::vector<DType>& dtypes = profile.dtypes.emplace();
  for (const std::string& name : read_names(value)) {
    const std::optional<DType> dtype = find_dtype(name);
    if (!dtype) {
      std::vector<std::string_view> known(kDTypes.size());
      std::ranges::transform(kDTypes, known.begin(), dtype_name);
      reject_name(name, "dtype that viewsmith knows", known);
    }
    dtypes.push_back(*dtype);
  }
}

Contract::Exclusion read_exclusion(const std::string& name, const Json& reason) {
  const std::optional<Trait> trait = find_trait(name);
  if (!trait) {
    std::vector<std::string_view> known;
    for (const TraitRow& row : trait_table()) {
      known.emplace_back(row.name);
    }
    reject_name(name, "trait", known);
  }
  Contract::Exclusion exclusion{.trait = *trait};
  read_into(exclusion.reason, reason);
  return exclusion;
}

void read_unsupported(Profile& profile, const Json& value) {
  if (!value.is_structured()) {
    reject(value, "a list of [trait, reason] pairs");
  }
  for (const auto& entry : value.items()) {
    const Json& item = entry.value();
    if (value.is_object()) {
      profile.unsupported.push_back(read_exclusion(entry.key(), item));
    } else if (item.is_array() && item.size() == 2 && item[0].is_string()) {
      profile.unsupported.push_back(read_exclusion(item[0], item[1]));
    } else {
      reject(item, "a [trait, reason] pair");
    }
  }
}

Shown parts_named(const std::vector<std::string>& names) {
  const std::vector<std::string_view> known{"values",  "inputs", "storages", "aliasing",
                                            "strides", "prints", "gradients"};
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0) {
      reject_name(name, "part of a run", known);
    }
  }
  const auto has = [&](std::string_view part) { return std::ranges::count(names, part) > 0; };
  if (!has("values")) {
    fail<TargetError>("every worker must show `values`");
  }
  return {.inputs = has("inputs"),
          .storages = has("storages"),
          .aliasing = has("aliasing"),
          .strides = has("strides"),
          .prints = has("prints"),
          .gradients = has("gradients")};
}

void read_shows(Profile& profile, const Json& value) {
  profile.shows = parts_named(read_names(value));
}

void read_excuses(Profile& profile, const Json& value) {
  for (const std::string& name : read_names(value)) {
    const std::optional<Leniency> leniency = find_leniency(name);
    if (!leniency) {
      reject_name(name, "leniency", leniency_names());
    }
    profile.excuses.push_back(*leniency);
  }
}

void read_pack(Profile& profile, const Json& value) {
  if (!value.is_number_integer() || value < 1 || value > kLargestPack) {
    reject(value, text("an integer from 1 to {}", kLargestPack));
  }
  profile.pack = value;
}

void read_timeout(Profile& profile, const Json& value) {
  if (!value.is_number() || value <= 0) {
    reject(value, "a number of seconds above 0");
  }
  profile.timeout_seconds = value;
}

struct ProfileField {
  std::string_view name;
  void (*read)(Profile&, const Json&);
};

constexpr auto kProfileFields = std::to_array<ProfileField>({
    {"operators", read_operators},
    {"skip_operators", read_member<&Profile::skip_operators>},
    {"dtypes", read_dtypes},
    {"plain_inputs", read_member<&Profile::plain_inputs>},
    {"callers", read_member<&Profile::callers>},
    {"unsupported", read_unsupported},
    {"shows", read_shows},
    {"excuses", read_excuses},
    {"refusals", read_member<&Profile::refusals>},
    {"pack", read_pack},
    {"calls_twice", read_member<&Profile::calls_twice>},
    {"pure", read_member<&Profile::is_pure>},
    {"costly", read_member<&Profile::is_costly>},
    {"shortcut", read_member<&Profile::has_shortcut>},
    {"yields_graphs", read_member<&Profile::yields_graphs>},
    {"timeout", read_timeout},
    {"component", read_member<&Profile::component>},
    {"below", read_member<&Profile::below>},
    {"screen", read_member<&Profile::screen>},
    {"quick_screen", read_member<&Profile::quick_screen>},
    {"runs", read_member<&Profile::runs>},
});

const ProfileField& profile_field(std::string_view name) {
  const auto* found = std::ranges::find(kProfileFields, name, &ProfileField::name);
  if (found == kProfileFields.end()) {
    std::vector<std::string_view> known(kProfileFields.size());
    std::ranges::transform(kProfileFields, known.begin(), &ProfileField::name);
    reject_name(name, "field of a profile", known);
  }
  return *found;
}

}  // namespace

Profile read_profile(const Json& fields) {
  if (!fields.is_object()) {
    reject(fields, "an object as the profile");
  }
  Profile profile{.shows = parts_named({"values", "inputs"})};
  for (const auto& entry : fields.items()) {
    const ProfileField& known = profile_field(entry.key());
    try {
      if (!entry.value().is_null()) {
        known.read(profile, entry.value());
      }
    } catch (const TargetError& error) {
      fail<TargetError>("in the profile's \"{}\": {}", known.name, error.what());
    }
  }
  try {
    declared_scope(profile);
  } catch (const InputError& error) {
    throw TargetError(error.what());
  }
  return profile;
}

}  // namespace viewsmith
