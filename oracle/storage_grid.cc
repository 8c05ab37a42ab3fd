#include "oracle/storage_grid.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "core/overlap.h"
#include "core/program/callers.h"
#include "reference/reference.h"

namespace viewsmith {
namespace {

using Mark = StorageGrid::Cell::Mark;

constexpr size_t kMostGrids = 2;
constexpr size_t kMostActualRows = 4;
constexpr int64_t kMostElementsIndexed = 4096;

// Where a mismatch's positions lie.
struct Site {
  const Mismatch* mismatch = nullptr;
  StorageId storage{};
  Layout layout;  // for bytes outside every input, that of the whole storage
  std::string label;

  bool is_hidden() const { return mismatch->place.part == Place::Part::Storage; }

  int64_t element_at(int64_t position) const {
    return (is_hidden() ? position : element_bytes(layout, position).begin) /
           item_size(layout.dtype);
  }
};

std::optional<Site> site_of(const RunFacts& run, const Mismatch& mismatch) {
  const auto index = static_cast<size_t>(mismatch.place.index);
  if (const std::optional<AliasGraph::Node> node = run.node_at(mismatch.place)) {
    const AliasGraph::Tensor& tensor = run.graph[*node];
    return Site{
        &mismatch, tensor.storage, tensor.layout,
        text("{} ({})", run.names[static_cast<size_t>(tensor.object)], place_text(mismatch.place))};
  }
  if (mismatch.place.part != Place::Part::Storage || index >= run.observation.storages.size()) {
    return std::nullopt;
  }
  const DType dtype = storage_dtypes(run.observation)[index];
  const int64_t length = std::ssize(run.observation.storages[index]) / item_size(dtype);
  return Site{&mismatch, run.graph.record().observed_storages[index],
              contiguous_layout(dtype, {length}), "outside the inputs"};
}

bool has_wrong_elements(const Site& site) {
  const int64_t positions =
      site.layout.numel() * (site.is_hidden() ? item_size(site.layout.dtype) : 1);
  const Mismatch& mismatch = *site.mismatch;
  return mismatch.position && *mismatch.position < positions &&
         std::ranges::all_of(
             mismatch.further, [&](const WrongElement& each) { return each.position < positions; });
}

// What an argument's storage holds before the first call that gets it. A call's own run numbers
// storages as the whole does, since it starts alike.
Bytes storage_before_call(const RunFacts& run, StorageId storage) {
  const std::vector<CallRecord>& calls = run.graph.record().calls;
  const auto gets_it = std::ranges::find_if(calls, [&](const CallRecord& call) {
    return std::ranges::count(call.arguments, storage, &TensorState::storage) > 0;
  });
  const Program& whole = run.listing.program();
  Program program = gets_it == calls.end() ? whole : call_alone(whole, gets_it - calls.begin());
  program.forward().body.clear();
  program.forward().returns.clear();
  Observation seen = reference::run_recorded(program);
  for (size_t i = 0; i < seen.storages.size(); ++i) {
    if (seen.record->observed_storages[i] == storage) {
      return std::move(seen.storages[i]);
    }
  }
  return {};
}

class GridMaker {
 public:
  GridMaker(const RunFacts& run, const AliasSketch& sketch, size_t storage, DType dtype,
            int64_t centre)
      : run_(run), storage_(sketch.storages[storage]), width_(item_size(dtype)) {
    const int64_t length = (storage_.bytes + width_ - 1) / width_;
    const int64_t columns = std::min(length, StorageGrid::kMostColumns);
    grid_ = {.storage = storage,
             .dtype = dtype,
             .length = length,
             .first = std::clamp<int64_t>(centre - columns / 4, 0, length - columns),
             .columns = columns};
  }

  StorageGrid make(const std::vector<Site>& wrong) {
    StorageGrid::Row after = blank_row("eager");
    fill_from_outputs(after);
    const std::vector<StorageId>& observed = run_.graph.record().observed_storages;
    const auto number =
        static_cast<size_t>(std::ranges::find(observed, storage_.id) - observed.begin());
    if (number < run_.observation.storages.size()) {
      fill_from_bytes(after, run_.observation.storages[number]);
      StorageGrid::Row& before = grid_.expected.emplace_back(blank_row("before the call"));
      fill_from_bytes(before, storage_before_call(run_, storage_.id));
    }
    for (const Site& site : wrong) {
      if (site.storage == storage_.id && site.layout.dtype == grid_.dtype &&
          grid_.actual.size() < kMostActualRows) {
        grid_.actual.push_back(actual_row(site, after));
      }
    }
    if (std::ranges::count(after.cells, Mark::Plain, &StorageGrid::Cell::mark) > 0) {
      grid_.expected.push_back(std::move(after));
    }
    add_tensor_rows();
    return std::move(grid_);
  }

 private:
  StorageGrid::Row blank_row(std::string label) const {
    return {std::move(label), std::vector<StorageGrid::Cell>(grid_.columns)};
  }

  void put(StorageGrid::Row& row, int64_t element, Mark mark, std::string shown) const {
    if (element >= grid_.first && element < grid_.first + grid_.columns) {
      row.cells[element - grid_.first] = {mark, std::move(shown)};
    }
  }

  bool covers(const Layout& layout, int64_t column) const {
    return share_bytes(layout, {grid_.dtype, {}, {}, grid_.first + column});
  }

  void fill_from_bytes(StorageGrid::Row& row, const Bytes& bytes) const {
    const int64_t end = std::min(grid_.first + grid_.columns, std::ssize(bytes) / width_);
    for (int64_t element = grid_.first; element < end; ++element) {
      put(row, element, Mark::Plain,
          show_element(grid_.dtype, decode_element(grid_.dtype, &bytes[element * width_])));
    }
  }

  // A storage that `forward` made, or has grown, shows only through the tensors on it.
  void fill_from_outputs(StorageGrid::Row& row) const {
    for (const AliasSketch::Tensor& tensor : storage_.tensors) {
      if (tensor.places.empty() || run_.graph[tensor.node].layout.dtype != grid_.dtype) {
        continue;
      }
      const Place place = tensor.places.front();
      const ObservedTensor& seen = place.part == Place::Part::Input
                                       ? run_.observation.inputs[place.index]
                                       : run_.observation.outputs[place.index];
      for (int64_t position = 0, count = seen.layout.numel(); position < count; ++position) {
        const int64_t column = element_bytes(seen.layout, position).begin / width_ - grid_.first;
        if (column >= 0 && column < grid_.columns) {
          row.cells[column] = {Mark::Plain, show_element(grid_.dtype, seen.value(position))};
        }
      }
    }
  }

  bool is_in_an_input(int64_t column) const {
    return std::ranges::any_of(run_.graph.record().inputs, [&](const TensorState& input) {
      const AliasGraph::Tensor& tensor = run_.graph[run_.graph.last(input.object)];
      return tensor.storage == storage_.id && covers(tensor.layout, column);
    });
  }

  // A mismatch lists the wrong elements. The others are as in eager, as far as the list reaches.
  StorageGrid::Row actual_row(const Site& site, const StorageGrid::Row& expected) const {
    const Mismatch& mismatch = *site.mismatch;
    StorageGrid::Row row = blank_row(site.label);
    const bool is_complete = mismatch.further.size() < Mismatch::kMostFurther;
    const int64_t listed = is_complete        ? site.layout.numel()
                           : site.is_hidden() ? site.element_at(mismatch.further.back().position)
                                              : mismatch.further.back().position;
    for (int64_t position = 0; position < listed; ++position) {
      const int64_t column = element_bytes(site.layout, position).begin / width_ - grid_.first;
      if (column >= 0 && column < grid_.columns && !(site.is_hidden() && is_in_an_input(column))) {
        row.cells[column] = {Mark::Plain,
                             mismatch.on_fresh_values ? "" : expected.cells[column].text};
      }
    }
    const auto mark_wrong = [&](int64_t position, const std::string& actual) {
      put(row, site.element_at(position), Mark::Wrong, mismatch.on_fresh_values ? "" : actual);
    };
    mark_wrong(*mismatch.position, mismatch.actual);
    for (const WrongElement& each : mismatch.further) {
      mark_wrong(each.position, each.actual);
    }
    return row;
  }

  void add_tensor_rows() {
    std::map<AliasGraph::Node, size_t> rows;
    for (const AliasSketch::Tensor* tensor : tensors_to_show()) {
      rows[tensor->node] = grid_.tensors.size();
      grid_.tensors.push_back(tensor_row(*tensor));
    }
    grid_.tensors_left_out = storage_.tensors.size() - rows.size();
    for (const AliasGraph::Access& write : run_.graph.writes_to(storage_.id)) {
      if (const auto row = rows.find(write.through); row != rows.end() && run_.is_mutation(write)) {
        mark_written(grid_.tensors[row->second], write);
      }
    }
  }

  // If there are too many, those that the caller sees or that are written through.
  std::vector<const AliasSketch::Tensor*> tensors_to_show() const {
    std::vector<const AliasSketch::Tensor*> shown;
    for (const AliasSketch::Tensor& tensor : storage_.tensors) {
      if (shown.size() < StorageGrid::kMostTensors &&
          (storage_.tensors.size() <= StorageGrid::kMostTensors || !tensor.places.empty() ||
           !tensor.writes.empty())) {
        shown.push_back(&tensor);
      }
    }
    return shown;
  }

  StorageGrid::Row tensor_row(const AliasSketch::Tensor& tensor) const {
    const Layout& layout = run_.graph[tensor.node].layout;
    StorageGrid::Row row = blank_row(tensor.name);
    for (int64_t column = 0; column < grid_.columns; ++column) {
      row.cells[column].mark = covers(layout, column) ? Mark::Plain : Mark::Blank;
    }
    if (item_size(layout.dtype) == width_ && layout.numel() <= kMostElementsIndexed) {
      // Backwards, so that of the elements at one address the first is named.
      for (int64_t position = layout.numel(); position-- > 0;) {
        put(row, element_bytes(layout, position).begin / width_, Mark::Plain,
            index_text(element_index(layout.size, position)));
      }
    }
    return row;
  }

  void mark_written(StorageGrid::Row& row, const AliasGraph::Access& write) const {
    for (int64_t column = 0; column < grid_.columns; ++column) {
      if (row.cells[column].mark == Mark::Plain &&
          write.event->reaches({grid_.dtype, {}, {}, grid_.first + column})) {
        row.cells[column].mark = Mark::Written;
      }
    }
  }

  const RunFacts& run_;
  const AliasSketch::Storage& storage_;
  int64_t width_;
  StorageGrid grid_;
};

size_t position_in(const AliasSketch& sketch, StorageId storage) {
  return std::ranges::find(sketch.storages, storage, &AliasSketch::Storage::id) -
         sketch.storages.begin();
}

size_t most_aliased(const AliasSketch& sketch) {
  const auto weight = [](const AliasSketch::Storage& storage) {
    const bool is_written = std::ranges::any_of(
        storage.tensors, [](const AliasSketch::Tensor& each) { return !each.writes.empty(); });
    return std::pair(storage.tensors.size(), is_written);
  };
  return std::ranges::max_element(sketch.storages, {}, weight) - sketch.storages.begin();
}

}  // namespace

std::vector<StorageGrid> storage_grids(const RunFacts& run, const AliasSketch& sketch,
                                       std::span<const Mismatch> mismatches) {
  std::vector<Site> sites;
  for (const Mismatch& mismatch : mismatches) {
    if (std::optional<Site> site = site_of(run, mismatch)) {
      sites.push_back(std::move(*site));
    }
  }
  std::vector<Site> wrong = sites;
  std::erase_if(wrong, [](const Site& site) { return !has_wrong_elements(site); });

  std::vector<StorageGrid> grids;
  for (const Site& site : wrong) {
    const size_t storage = position_in(sketch, site.storage);
    const bool is_shown = std::ranges::any_of(grids, [&](const StorageGrid& grid) {
      return grid.storage == storage && grid.dtype == site.layout.dtype;
    });
    if (!is_shown) {
      grids.push_back(GridMaker(run, sketch, storage, site.layout.dtype,
                                site.element_at(*site.mismatch->position))
                          .make(wrong));
    }
    if (grids.size() == kMostGrids) {
      break;
    }
  }
  if (grids.empty() && !sketch.storages.empty()) {
    const size_t storage =
        sites.empty() ? most_aliased(sketch) : position_in(sketch, sites.front().storage);
    const DType dtype = run.graph[sketch.storages[storage].tensors.front().node].layout.dtype;
    grids.push_back(GridMaker(run, sketch, storage, dtype, 0).make({}));
  }
  std::erase_if(grids, [](const StorageGrid& grid) { return grid.columns == 0; });
  return grids;
}

}  // namespace viewsmith
