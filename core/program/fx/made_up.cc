#include "core/program/fx/made_up.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "core/spelling.h"

namespace viewsmith::fx {
namespace {

// Element k is (k * step + start) % period + least.
struct Cycle {
  int64_t step = 1;
  int64_t start = 0;
  int64_t period = 2;
  int64_t least = 0;
};

Cycle cycle_for(const Described& tensor, int64_t position) {
  if (tensor.dtype == "bool") {
    return {};
  }
  if (tensor.dtype != "int64" && tensor.dtype != "int32") {
    // A prime period makes rows differ. The first argument's greatest element is its second.
    return {.step = 12, .start = 18 + 7 * position, .period = 31, .least = 1};
  }
  Cycle indices{.step = 5, .start = 1};
  indices.period = tensor.size.empty() ? 1 : std::max<int64_t>(tensor.size.back(), 1);
  while (std::gcd(indices.step, indices.period) != 1) {
    ++indices.step;
  }
  return indices;
}

class InputsWriter {
 public:
  InputsWriter(const syntax::Source& source, std::span<const Described> tensors)
      : tensors_(tensors) {
    for (Described each : tensors) {
      taken_.insert(each.name);
      Pool& pool = pools_[key_of(each)];
      const int64_t reach = settle_layout(source, each, true) * item_size_of(each.dtype);
      pool.bytes = std::max({pool.bytes, each.storage_bytes, reach});
      pool.widest = std::max(pool.widest, item_size_of(each.dtype));
    }
  }

  std::string write() {
    std::string names;
    for (int64_t position = 0; const Described& each : tensors_) {
      add(each, position++);
      names += each.name + ", ";
    }
    return text("def inputs():\n{}    return ({})\n", body_, names);
  }

 private:
  struct Pool {
    int64_t bytes = 0;
    int64_t widest = 1;
    std::string name;
    std::string dtype;
  };

  static std::string key_of(const Described& tensor) {
    return tensor.storage.empty() ? "of " + tensor.name : tensor.storage;
  }

  std::string bind(std::string name, const std::string& call) {
    while (!taken_.insert(name).second) {
      name += '_';
    }
    body_ += text("    {} = aten.{}\n", name, call);
    return name;
  }

  void add(const Described& tensor, int64_t position) {
    if (!tensor.literal.empty()) {
      body_ += text("    {} = {}\n", tensor.name, tensor.literal);
      return;
    }
    Pool& pool = pools_[key_of(tensor)];
    if (pool.name.empty()) {
      fill(pool, tensor, cycle_for(tensor, position));
    }
    const std::string base = pool.dtype == tensor.dtype
                                 ? pool.name
                                 : bind(tensor.name + "_elements",
                                        text("view.dtype({}, torch.{})", pool.name, tensor.dtype));
    body_ += text("    {} = aten.as_strided.default({}, {}, {}{})\n", tensor.name, base,
                  to_string(tensor.size), to_string(tensor.stride),
                  tensor.storage_offset > 0 ? text(", {}", tensor.storage_offset) : "");
  }

  void fill(Pool& pool, const Described& first, const Cycle& cycle) {
    const int64_t units = pool.bytes / pool.widest + (pool.bytes % pool.widest > 0 ? 1 : 0);
    const auto count = static_cast<uint64_t>(units) *
                       static_cast<uint64_t>(pool.widest / item_size_of(first.dtype));
    std::string values = bind(first.name + "_counts", text("arange.default({})", count));
    values = bind(first.name + "_steps", text("mul.Tensor({}, {})", values, cycle.step));
    values = bind(first.name + "_shifted", text("add.Tensor({}, {})", values, cycle.start));
    values = bind(first.name + "_cycle", text("remainder.Scalar({}, {})", values, cycle.period));
    if (cycle.least != 0) {
      values = bind(first.name + "_positive", text("add.Tensor({}, {})", values, cycle.least));
    }
    pool.dtype = first.dtype;
    pool.name = bind(first.name + "_storage",
                     text("_to_copy.default({}, dtype=torch.{})", values, first.dtype));
  }

  std::span<const Described> tensors_;
  std::map<std::string, Pool> pools_;
  std::set<std::string> taken_;
  std::string body_;
};

}  // namespace

std::string spell_inputs(const syntax::Source& source, std::span<const Described> tensors) {
  return InputsWriter(source, tensors).write();
}

}  // namespace viewsmith::fx
