// A mutator for the parser target. Changed bytes seldom leave a program that parses, so half of the
// time this swaps one word for another of its kind. Now and then it starts from a generated
// program, which brings in every operator without a large seed corpus.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/program/printer.h"
#include "fuzz/generator/generator.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace viewsmith::libfuzzer {
namespace {

constexpr std::string_view kWordLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";

// clang-format off
constexpr std::array kConstants{
    "0", "1", "2", "3", "5", "-1", "-2", "-3", "300", "0.5", "-0.0", "1e30", "True", "False", "None",
    "[]", "0, 1", "1, 1", "torch.nan", "torch.inf", "2147483648", "4611686018427387904",
    "9223372036854775807", "-9223372036854775808"};
// clang-format on

template <class Items>
const auto& pick(Choices& choices, const Items& items) {
  return items[choices.below(static_cast<uint32_t>(items.size()))];
}

std::vector<std::string_view> split_words(std::string_view source) {
  std::vector<std::string_view> words;
  for (size_t start = source.find_first_of(kWordLetters); start != std::string_view::npos;) {
    words.push_back(source.substr(start, source.find_first_not_of(kWordLetters, start) - start));
    start = source.find_first_of(kWordLetters, start + words.back().size());
  }
  return words;
}

// Forms of one operator are neighbours in the table, and often take the same arguments.
std::string other_operator(Choices& choices, std::string_view name) {
  const Operator* known = find_operator(name);
  const size_t nearby =
      known == nullptr ? 0 : known->id + operators().size() - 8 + choices.below(17);
  const bool stay_near = known != nullptr && choices.below(2) == 0;
  return (stay_near ? operators()[nearby % operators().size()] : pick(choices, operators()))
      .full_name;
}

std::string other_word(Choices& choices, std::string_view word,
                       const std::vector<std::string_view>& words) {
  if (word.starts_with("aten.")) {
    return "aten." + other_operator(choices, word.substr(5));
  }
  if (word.starts_with("torch.") && find_dtype(word.substr(6))) {
    return "torch." + std::string(dtype_name(pick(choices, kDTypes)));
  }
  const bool is_constant = word.find_first_of("-0123456789TFN") == 0;
  return std::string(is_constant ? pick(choices, kConstants) : pick(choices, words));
}

std::string swap_word(Choices& choices, std::string_view source) {
  const std::vector<std::string_view> words = split_words(source);
  std::string swapped(source);
  if (!words.empty()) {
    const std::string_view word = pick(choices, words);
    swapped.replace(word.data() - source.data(), word.size(), other_word(choices, word, words));
  }
  return swapped;
}

}  // namespace
}  // namespace viewsmith::libfuzzer

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  viewsmith::SeededChoices choices(seed, 0);
  const uint32_t percent = choices.below(100);
  if (percent >= 50) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  const std::string source =
      percent < 2 ? print_program(viewsmith::generate(choices, {.ops = 3}).program)
                  : viewsmith::libfuzzer::swap_word(choices, {reinterpret_cast<char*>(data), size});
  const size_t kept = std::min(source.size(), max_size);
  std::copy_n(source.begin(), kept, data);
  return kept;
}
