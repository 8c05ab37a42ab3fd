#include "oracle/compare.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "core/program/effects.h"
#include "core/spelling.h"
#include "oracle/elements.h"

namespace viewsmith {
namespace {

using Part = Place::Part;

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

// Those of torch.testing.assert_close.
Tolerance default_tolerance(DType dtype) {
  switch (dtype) {
    case DType::Float16:
      return {1e-3, 1e-5};
    case DType::BFloat16:
      return {1.6e-2, 1e-5};
    case DType::Float32:
      return {1.3e-6, 1e-5};
    default:
      return {1e-7, 1e-7};
  }
}

// memcmp, where std::vector would compare std::byte one by one.
bool same_bytes(const Bytes& a, const Bytes& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

std::string shape_text(const Layout& layout) {
  return text("{}{}", dtype_name(layout.dtype), to_string(layout.size));
}

std::string need_text(const ObservedTensor& tensor) {
  return text("requires_grad={}", tensor.requires_grad ? "True" : "False");
}

bool same_shape(const ObservedTensor& a, const ObservedTensor& b) {
  return a.layout.dtype == b.layout.dtype && a.layout.size == b.layout.size &&
         a.layout.stride.size() == b.layout.stride.size() && a.elements.size() == b.elements.size();
}

// Runs for every program of a campaign, so each part first tries the cheap test that a pass meets.
class Comparison {
 public:
  Comparison(const Observation& expected, const Observation& actual, size_t most_further)
      : expected_(expected), actual_(actual), most_further_(most_further) {}

  std::vector<Mismatch> run() && {
    const Shown& shown = actual_.shown;
    if ((!shown.inputs || same_count("inputs", expected_.inputs.size(), actual_.inputs.size())) &&
        same_count("outputs", expected_.outputs.size(), actual_.outputs.size())) {
      each_pair([&](Place place, const ObservedTensor& want, const ObservedTensor& got) {
        compare_tensor(place, want, got);
      });
      if (shown.storages) {
        compare_storages();
      }
      if (shown.aliasing) {
        compare_sharing();
      }
    }
    if (shown.prints) {
      compare_effects();
    }
    std::ranges::sort(found_, {}, [](const Mismatch& each) {
      return std::tuple(each.kind, each.place.part, each.place.index);
    });
    return std::move(found_);
  }

 private:
  template <class Visit>
  void each_pair(Visit visit) const {
    for (int32_t i = 0; actual_.shown.inputs && i < std::ssize(expected_.inputs); ++i) {
      visit(Place{Part::Input, i}, expected_.inputs[i], actual_.inputs[i]);
    }
    for (int32_t i = 0; i < std::ssize(expected_.outputs); ++i) {
      visit(Place{Part::Output, i}, expected_.outputs[i], actual_.outputs[i]);
    }
  }

  void report(MismatchKind kind, Place place, std::string expected, std::string actual) {
    found_.push_back({.kind = kind,
                      .place = place,
                      .expected = std::move(expected),
                      .actual = std::move(actual)});
  }

  bool same_count(std::string_view what, size_t want, size_t got) {
    const auto counted = [&](size_t count) {
      return text("{} {}", count, what.substr(0, what.size() - (count == 1 ? 1 : 0)));
    };
    if (want != got) {
      report(MismatchKind::Shape, {}, counted(want), counted(got));
    }
    return want == got;
  }

  // NaN equals NaN, and the two zeros are equal.
  bool agree(DType dtype, const Scalar& want, const Scalar& got, double slack) const {
    if (!want.is_float()) {
      return want == got;
    }
    const double a = want.real();
    const double b = got.real();
    if (a == b || (std::isnan(a) && std::isnan(b))) {
      return true;
    }
    const Tolerance tolerance = default_tolerance(dtype);
    return expected_.inexact && std::isfinite(a) &&
           std::abs(a - b) <= slack + tolerance.absolute + tolerance.relative * std::abs(a);
  }

  // Reports the two elements if they differ. True once the place's mismatch can list no more.
  bool fills_mismatch(MismatchKind kind, Place place, int64_t position, DType dtype,
                      const std::byte* want, const std::byte* got, double slack = 0) {
    const Scalar a = decode_element(dtype, want);
    const Scalar b = decode_element(dtype, got);
    if (agree(dtype, a, b, slack)) {
      return false;
    }
    if (found_.empty() || found_.back().kind != kind || found_.back().place != place ||
        !found_.back().position) {
      report(kind, place, show_element(dtype, a), show_element(dtype, b));
      found_.back().position = position;
      return false;
    }
    found_.back().further.push_back({position, show_element(dtype, b)});
    return found_.back().further.size() == most_further_;
  }

  void compare_tensor(Place place, const ObservedTensor& want, const ObservedTensor& got) {
    if (actual_.shown.gradients && want.requires_grad != got.requires_grad) {
      report(MismatchKind::Gradient, place, need_text(want), need_text(got));
    }
    if (!same_shape(want, got)) {
      report(want.is_gradient ? MismatchKind::Gradient : MismatchKind::Shape, place,
             shape_text(want.layout), shape_text(got.layout));
      return;
    }
    if (!same_bytes(want.elements, got.elements)) {
      const auto kind = want.is_gradient            ? MismatchKind::Gradient
                        : place.part == Part::Input ? MismatchKind::Input
                                                    : MismatchKind::Value;
      const int64_t width = item_size(want.layout.dtype);
      for (int64_t at = 0; at < std::ssize(want.elements); at += width) {
        if (fills_mismatch(kind, place, at / width, want.layout.dtype, &want.elements[at],
                           &got.elements[at],
                           want.is_gradient ? want.latitudes[at / width].slack : 0)) {
          break;
        }
      }
    }
    if (actual_.shown.strides && !want.is_gradient && !same_placement(want.layout, got.layout)) {
      report(MismatchKind::Layout, place, to_string(want.layout), to_string(got.layout));
      found_.back().expected_layout = want.layout;
      found_.back().actual_layout = got.layout;
    }
  }

  void compare_storages() {
    if (std::ranges::equal(expected_.storages, actual_.storages, same_bytes) ||
        !same_storage_lengths()) {
      return;
    }
    // For each storage that differs, the bytes that some input shows.
    std::vector<std::vector<bool>> shown(expected_.storages.size());
    for (size_t s = 0; s < shown.size(); ++s) {
      const Bytes& want = expected_.storages[s];
      shown[s].resize(same_bytes(want, actual_.storages[s]) ? 0 : want.size());
    }
    std::vector<bool> reported(expected_.inputs.size());
    for (const Mismatch& mismatch : found_) {
      if (mismatch.place.part == Part::Input && mismatch.kind < MismatchKind::Storage) {
        reported[mismatch.place.index] = true;
      }
    }
    for (int32_t i = 0; i < std::ssize(expected_.inputs); ++i) {
      const auto storage = static_cast<size_t>(expected_.inputs[i].storage);
      if (storage < shown.size() && !shown[storage].empty()) {
        compare_shown_bytes(i, reported[i], shown[storage]);
      }
    }
    const std::vector<DType> dtypes = storage_dtypes(expected_);
    for (int32_t s = 0; s < std::ssize(shown); ++s) {
      compare_hidden_bytes(s, dtypes[s], shown[s]);
    }
  }

  bool same_storage_lengths() {
    const std::vector<Bytes>& want = expected_.storages;
    const std::vector<Bytes>& got = actual_.storages;
    if (!same_count("input storages", want.size(), got.size())) {
      return false;
    }
    for (int32_t s = 0; s < std::ssize(want); ++s) {
      if (want[s].size() != got[s].size()) {
        report(MismatchKind::Storage, {Part::Storage, s}, text("{} bytes", want[s].size()),
               text("{} bytes", got[s].size()));
        return false;
      }
    }
    return true;
  }

  // An input can hold the right values in new memory, while the caller's memory misses the write.
  void compare_shown_bytes(int32_t index, bool reported, std::vector<bool>& shown) {
    const ObservedTensor& input = expected_.inputs[index];
    const Bytes& want = expected_.storages[input.storage];
    const Bytes& got = actual_.storages[input.storage];
    for (int64_t position = 0, count = input.layout.numel(); position < count; ++position) {
      const ByteRange bytes = element_bytes(input.layout, position);
      if (bytes.end > std::ssize(want)) {
        continue;  // the run has grown the storage
      }
      std::fill(shown.begin() + bytes.begin, shown.begin() + bytes.end, true);
      reported =
          reported || fills_mismatch(MismatchKind::Input, {Part::Input, index}, position,
                                     input.layout.dtype, &want[bytes.begin], &got[bytes.begin]);
    }
  }

  void compare_hidden_bytes(int32_t storage, DType dtype, const std::vector<bool>& shown) {
    const Bytes& want = expected_.storages[storage];
    const Bytes& got = actual_.storages[storage];
    const int64_t width = item_size(dtype);
    for (int64_t byte = 0; byte < std::ssize(shown); ++byte) {
      if (shown[byte] || want[byte] == got[byte]) {
        continue;
      }
      const int64_t first = byte - byte % width;
      const bool whole = first + width <= std::ssize(want);
      const int64_t at = whole ? first : byte;
      if (fills_mismatch(MismatchKind::Storage, {Part::Storage, storage}, byte,
                         whole ? dtype : DType::UInt8, &want[at], &got[at])) {
        return;
      }
      byte = whole ? first + width - 1 : byte;
    }
  }

  void compare_effects() {
    const std::vector<std::string>& want = expected_.effects;
    const std::vector<std::string>& got = actual_.effects;
    const auto [wanted, found] = std::ranges::mismatch(want, got);
    if (wanted != want.end() || found != got.end()) {
      report(MismatchKind::Effects, {}, wanted != want.end() ? quote(*wanted) : "nothing more",
             found != got.end() ? quote(*found) : "nothing more");
      found_.back().position = wanted - want.begin();
    }
  }

  // The caller-visible alias graph joins each tensor to the first one on its storage. Two graphs
  // match if every tensor has the same such first. An empty tensor shows nothing of its storage.
  void compare_sharing() {
    bool same_numbers = true;
    each_pair([&](Place, const ObservedTensor& want, const ObservedTensor& got) {
      same_numbers = same_numbers && want.storage == got.storage;
    });
    if (same_numbers) {
      return;
    }
    std::unordered_map<int32_t, Place> first_expected;
    std::unordered_map<int32_t, Place> first_actual;
    each_pair([&](Place place, const ObservedTensor& want, const ObservedTensor& got) {
      if (want.elements.empty() || want.is_gradient || !same_shape(want, got)) {
        return;
      }
      const Place should = first_expected.try_emplace(want.storage, place).first->second;
      const Place does = first_actual.try_emplace(got.storage, place).first->second;
      if (should != does) {
        const auto& side = should.part == Part::Input ? actual_.inputs : actual_.outputs;
        const bool lost = side[should.index].storage != got.storage;
        report(MismatchKind::Alias, place, lost ? "shared memory" : "separate memory",
               lost ? "separate memory" : "shared memory");
        found_.back().other = lost ? should : does;
        found_.back().first_sharer = does;
      } else if (should == place && actual_.shown.storages) {
        compare_with_callers_memory(place, want.storage, got.storage);
      }
    });
  }

  // The caller may hold other views of the storages that it passed in, so those have an identity.
  void compare_with_callers_memory(Place place, int32_t want, int32_t got) {
    const auto is_callers = [&](int32_t storage) {
      return static_cast<size_t>(storage) < expected_.storages.size();
    };
    if (want != got && (is_callers(want) || is_callers(got))) {
      const auto memory = [&](int32_t storage) {
        return is_callers(storage) ? text("input storage {}", storage) : "new memory";
      };
      report(MismatchKind::Alias, place, memory(want), memory(got));
      found_.back().other = Place{Part::Storage, is_callers(want) ? want : got};
    }
  }

  const Observation& expected_;
  const Observation& actual_;
  size_t most_further_;
  std::vector<Mismatch> found_;
};

}  // namespace

std::vector<Mismatch> compare(const Observation& expected, const Observation& actual,
                              size_t most_further) {
  return Comparison(expected, actual, most_further).run();
}

bool shows_any_result(const Shown& shown, const Program& program, const Observation& expected) {
  const bool prints = !expected.effects.empty();
  const auto is_shown = [&](const ObservedTensor& each) {
    return shown.gradients || !each.is_gradient;
  };
  if (std::ranges::any_of(expected.outputs, is_shown) || (prints && shown.prints)) {
    return true;
  }
  if (!shown.inputs && !shown.storages) {
    return false;
  }
  const Effects effects(program);
  return !prints || std::ranges::any_of(program.forward().body, [&](const Statement& statement) {
    return statement.call() != nullptr && effects.writes(*statement.call());
  });
}

}  // namespace viewsmith
