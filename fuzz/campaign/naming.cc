#include "fuzz/campaign/naming.h"

#include <algorithm>
#include <cctype>
#include <sstream>
#include <utility>
#include <vector>

#include "fuzz/campaign/forms.h"

namespace viewsmith::campaign {
namespace {

constexpr size_t kMaxIdLength = 64;
constexpr size_t kWordsOfMessage = 4;
constexpr size_t kMostEssentials = 2;

// "IndexError in backends.py:_compile_graph" and "no # for # in #" give "compile_graph no for in".
std::string name_exception(const Symptom& symptom) {
  const std::string& frame = symptom.cause.frame;
  std::string name = frame.substr(frame.rfind(':') + 1);
  name.erase(0, name.find_first_not_of('_'));
  name.erase(name.find_last_not_of('_') + 1);
  std::istringstream pattern(message_pattern(symptom.message));
  size_t words = 0;
  for (std::string word; words < kWordsOfMessage && pattern >> word;) {
    const bool is_label = word.ends_with(':');  // such as the type, or the backend's name
    if (word != "#" && !is_label) {
      name += " " + word;
      ++words;
    }
  }
  std::ranges::transform(name, name.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return name;
}

int weight_of(Trait trait) {
  int weight = row_of(trait).weight;
  for (const Trait word : row_of(trait).says) {
    weight = std::max(weight, row_of(word).weight);
  }
  return weight;
}

// The least plain of them say the most, and vary the least from one minimal program to the next.
std::string name_essentials(const Signature& signature) {
  // "write through unfold" says "unfold" and "write" too.
  TraitSet said;
  for (const Trait essential : signature.essentials.in_table_order()) {
    for (const Trait word : row_of(essential).says) {
      said.add(word);
    }
  }
  std::vector<Trait> traits = (essentials_to_take(signature) - said).sorted();
  std::ranges::sort(traits, {},
                    [](Trait each) { return std::pair(-weight_of(each), row_of(each).name); });
  traits.resize(std::min(traits.size(), kMostEssentials));

  const Symptom& symptom = signature.symptom;
  std::string name(symptom.cause.names_a_pass() ? symptom.cause.pass
                                                : kind_name(gravity(symptom.kind)));
  for (const Trait trait : traits) {
    name += " " + row_of(trait).name;
  }
  return traits.empty() ? name + " " + symptom.message : name;
}

}  // namespace

std::string slug(const std::string& words) {
  std::string joined;
  for (const char letter : words) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_') {
      joined += letter;
    } else if (!joined.empty() && joined.back() != '-') {
      joined += '-';
    }
  }
  if (joined.size() > kMaxIdLength) {
    joined.resize(std::min(joined.rfind('-', kMaxIdLength), kMaxIdLength));
  }
  return joined.ends_with('-') ? joined.substr(0, joined.size() - 1) : joined;
}

std::string name_of(const Signature& signature) {
  const Symptom& symptom = signature.symptom;
  if (symptom.cause.names_a_bug()) {
    return slug(symptom.cause.pass + " " + symptom.cause.defect);
  }
  if (!symptom.cause.defect.empty()) {
    return slug(symptom.cause.defect);
  }
  return slug(symptom.identifies_cause() ? name_exception(symptom) : name_essentials(signature));
}

}  // namespace viewsmith::campaign
