#include "fuzz/minimizer/axes.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "fuzz/minimizer/surgery.h"

namespace viewsmith::minimizer {
namespace {

// A probe's strides have a bit for each dimension, and must not make an offset overflow.
constexpr int64_t kMaxProbedRank = 16;

bool numbers_dims(const Parameter& parameter) {
  const std::string& name = parameter.name;
  return (parameter.type == ParameterType::Int || parameter.type == ParameterType::IntList) &&
         (name.starts_with("dim") || name.ends_with("_dim") || name == "source" ||
          name == "destination" || name == "physical_layout");
}

// The view that the operator is, copies, writes through or makes in place, if it has a view rule
// and is not told the sizes of its result.
const Operator* simple_view_of(const Operator& op) {
  for (const Operator* view : {op.view, op.pure}) {
    if (view != nullptr && view->is_simple_view() && !view->has(Tag::ReadsStrides) &&
        (!view->schema.find("size") || view->schema.find("dimension"))) {
      return view;
    }
  }
  return nullptr;
}

class AxisFinder {
 public:
  Axes find(const Function& forward, const RunRecord& record) && {
    for (const TensorState& input : first_arguments(record)) {
      axes_.inputs.push_back(extents_of(input));
    }
    join_aliased_inputs(first_arguments(record));
    axes_.tensors.resize(forward.body.size());
    for (position_ = 0; position_ < forward.body.size(); ++position_) {
      if (forward.body[position_].call() != nullptr) {
        visit(forward.body[position_], record.statements[position_]);
      }
    }
    for (Extent extent = 0; extent < axes_.extents.size(); ++extent) {
      axes_.extents[extent].axis = root(extent, &Axes::Member::axis);
      axes_.extents[extent].group = root(extent, &Axes::Member::group);
    }
    for (const Extent extent : named_) {
      axes_.named.insert(axes_.extents[extent].axis);
    }
    return std::move(axes_);
  }

 private:
  struct Operand {
    std::string_view parameter;
    Layout layout;
    Extents extents;
  };

  int64_t size_of(Extent extent) const { return axes_.extents[extent].size; }

  Extents fresh(const Dims& size) {
    Extents made;
    for (const int64_t length : size) {
      made.push_back(axes_.extents.size());
      axes_.extents.push_back({length, made.back(), made.back()});
    }
    return made;
  }

  Extents extents_of(const TensorState& tensor) {
    const auto [found, is_new] = current_.try_emplace(tensor.object);
    if (is_new || !std::ranges::equal(found->second, tensor.layout.size, {},
                                      [&](Extent extent) { return size_of(extent); })) {
      found->second = fresh(tensor.layout.size);
    }
    return found->second;
  }

  Extent root(Extent extent, Extent Axes::Member::* link) const {
    while (axes_.extents[extent].*link != extent) {
      extent = axes_.extents[extent].*link;
    }
    return extent;
  }

  void join(Extent a, Extent b) {
    const auto unite = [&](Extent Axes::Member::* link) {
      const auto [first, second] = std::minmax({root(a, link), root(b, link)});
      axes_.extents[second].*link = first;
    };
    unite(&Axes::Member::axis);
    if (size_of(a) == size_of(b)) {
      unite(&Axes::Member::group);
    }
  }

  // As broadcasting does.
  void join_from_the_end(const Extents& a, const Extents& b) {
    for (size_t i = 1; i <= std::min(a.size(), b.size()); ++i) {
      join(a[a.size() - i], b[b.size() - i]);
    }
  }

  // Each dimension of `b` with the first free one of `a` that walks the storage in the same way.
  void join_by_stride(const Operand& a, const Operand& b) {
    std::set<size_t> taken;
    for (size_t j = 0; j < b.extents.size(); ++j) {
      for (size_t i = 0; i < a.extents.size(); ++i) {
        if (a.layout.stride[i] == b.layout.stride[j] && a.layout.size[i] == b.layout.size[j] &&
            taken.insert(i).second) {
          join(a.extents[i], b.extents[j]);
          break;
        }
      }
    }
  }

  void join_aliased_inputs(const std::vector<TensorState>& inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      for (size_t j = 0; j < i; ++j) {
        if (inputs[i].storage == inputs[j].storage) {
          join_by_stride({{}, inputs[i].layout, axes_.inputs[i]},
                         {{}, inputs[j].layout, axes_.inputs[j]});
        }
      }
    }
  }

  const Operand* operand(std::string_view parameter) const {
    const auto found = std::ranges::find(operands_, parameter, &Operand::parameter);
    return found == operands_.end() ? nullptr : &*found;
  }

  void mention(Mention::Kind kind, std::string_view parameter, Extents extents) {
    if (const auto argument = call_->op->schema.find(parameter)) {
      axes_.mentions.push_back({kind, position_, *argument, std::move(extents)});
    }
  }

  void visit(const Statement& statement, const StatementRecord& seen) {
    call_ = statement.call();
    operands_.clear();
    results_.clear();
    for_each_slot(*call_, [&](Slot slot, const Parameter& parameter) {
      const auto list = seen.lists.find(slot);
      for (const TensorState& tensor :
           list != seen.lists.end() ? list->second : std::vector{seen.operands[slot]}) {
        operands_.push_back({parameter.name, tensor.layout, extents_of(tensor)});
        axes_.tensors[position_].push_back(operands_.back().extents);
      }
    });
    for (const TensorState& result : seen.results) {
      if (call_->op->family == Family::Metadata) {
        current_.erase(result.object);
      }
      results_.push_back({{}, result.layout, extents_of(result)});
      axes_.tensors[position_].push_back(results_.back().extents);
    }
    const Extents frame = join_tensors(statement);
    if (call_->op->in_table() && !results_.empty()) {
      mention_arguments(frame);
    }
  }

  // Gives the extents that the call's `dim` arguments count.
  Extents join_tensors(const Statement& statement) {
    const Operator& op = *call_->op;
    if (op.family == Family::Foreach) {
      join_items();
      return {};
    }
    if (!op.in_table() || operands_.empty() || results_.size() != 1) {
      return join_alike();
    }
    const Operand& self = operands_.front();
    const Operand& result = results_.front();
    if (const Operand* out = operand("out")) {
      join_from_the_end(out->extents, result.extents);
    }
    const Operator* view = simple_view_of(op);
    if (view != nullptr && self.layout.rank() <= kMaxProbedRank) {
      return join_through(*view, statement);
    }
    const bool only_moves = op.family == Family::View || op.family == Family::ViewCopy ||
                            op.family == Family::Composite || op.family == Family::Metadata;
    if (only_moves && call_->find("destination") != nullptr) {
      join_by_stride(self, result);
    } else if (only_moves && self.layout.numel() == result.layout.numel() &&
               (op.has(Tag::Reshapes) || self.layout.rank() != result.layout.rank())) {
      join_reshaped(self, result);
    } else if (operand("mat2") != nullptr || operand("batch2") != nullptr) {
      join_product();
    } else if (const Operand* weight = operand("weight"); weight && operand("indices")) {
      Extents rows = operand("indices")->extents;
      rows.push_back(weight->extents.back());
      join_from_the_end(rows, result.extents);
    } else if (const auto* indices = std::get_if<TensorSlots>(call_->find("indices"))) {
      join_indexed(*indices);
    } else {
      return join_alike();
    }
    return self.extents;
  }

  void join_items() {
    std::map<std::string_view, size_t> counts;
    for (const std::vector<Operand>* tensors : {&operands_, &results_}) {
      for (const Operand& tensor : *tensors) {
        const size_t item = counts[tensor.parameter]++;
        join_from_the_end(tensor.extents, operands_[item % operands_.size()].extents);
      }
    }
  }

  // Asks the view's rule, with strides that tell where each dimension came from.
  Extents join_through(const Operator& view, Statement statement) {
    const Operand& self = operands_.front();
    const Operand* source = operand("src");
    const Extents& viewed = (source != nullptr ? *source : results_.front()).extents;
    Layout probe{.size = self.layout.size};
    for (int64_t dim = 0; dim < self.layout.rank(); ++dim) {
      probe.stride.push_back(int64_t{1} << dim);
    }
    const Argument* step = call_->find("step");
    if (!(step != nullptr ? retarget(statement, view, {{"step", Scalar(1)}})
                          : retarget(statement, view))) {
      return join_alike();
    }
    const Dims strides = view.view_rule(*statement.call(), probe).stride;
    const bool adds_a_dim = viewed.size() > self.extents.size() && step == nullptr;
    for (size_t to = 0; to < std::min(viewed.size(), strides.size()); ++to) {
      if (adds_a_dim && std::cmp_equal(to, wrap_dim(call_->integer("dim"), std::ssize(viewed)))) {
        continue;
      }
      for (size_t from = 0; from < self.extents.size(); ++from) {
        if ((strides[to] >> from) % 2 != 0) {
          join(self.extents[from], viewed[to]);
        }
      }
    }
    if (source != nullptr) {
      join_from_the_end(self.extents, results_.front().extents);
    }
    mention_range(viewed);
    return adds_a_dim ? viewed : self.extents;
  }

  // The dimensions that are neither merged nor split.
  void join_reshaped(const Operand& self, const Operand& result) {
    int64_t before_from = 1;
    int64_t before_to = 1;
    for (size_t from = 0, to = 0; from < self.extents.size() && to < result.extents.size();) {
      const int64_t a = self.layout.size[from];
      const int64_t b = result.layout.size[to];
      if (before_from == before_to && a == b) {
        join(self.extents[from++], result.extents[to++]);
      } else if (before_from * a <= before_to * b) {
        before_from *= self.layout.size[from++];
      } else {
        before_to *= result.layout.size[to++];
      }
    }
    for (const Operand& other : std::span(operands_).subspan(1)) {
      join_from_the_end(other.extents, result.extents);
    }
  }

  void join_product() {
    const Operand* right = operand("mat2") != nullptr ? operand("mat2") : operand("batch2");
    const Extents& a = (right - 1)->extents;
    const Extents& b = right->extents;
    const Extents& result = results_.front().extents;
    const size_t rank = result.size();
    if (rank < 2 || a.size() != rank || b.size() != rank) {
      return;
    }
    for (size_t batch = 0; batch + 2 < rank; ++batch) {
      join(a[batch], result[batch]);
      join(b[batch], result[batch]);
    }
    join(a[rank - 2], result[rank - 2]);
    join(a[rank - 1], b[rank - 2]);
    join(b[rank - 1], result[rank - 1]);
    if (right - 1 != operands_.data()) {
      join_from_the_end(operands_.front().extents, result);
    }
  }

  // What is read, or written, has the indices' dimensions in place of those that they index.
  void join_indexed(const TensorSlots& indices) {
    const Extents& self = operands_.front().extents;
    Extents entries;
    Extents picked;
    Extents broadcast;
    std::set<size_t> gaps;  // where in `picked` an index stood
    size_t dim = 0;
    const Operand* index = operands_.data();
    for (const Slot slot : indices.slots) {
      if (dim >= self.size()) {
        return;
      }
      entries.push_back(self[dim]);
      if (slot == kNoSlot) {
        picked.push_back(self[dim++]);
        continue;
      }
      ++index;
      gaps.insert(picked.size());
      Extents own = index->extents;
      if (index->layout.dtype == DType::Bool || index->layout.dtype == DType::UInt8) {
        if (own.size() != 1) {
          entries.back() = fresh({1}).front();  // it stays if one of its dimensions goes
        }
        for (size_t i = 0; i < own.size() && dim < self.size(); ++i) {
          join(own[i], self[dim++]);
        }
        own = fresh({1});
      } else {
        ++dim;
      }
      join_from_the_end(own, broadcast);
      broadcast = own.size() > broadcast.size() ? own : broadcast;
    }
    picked.insert(picked.end(), self.begin() + static_cast<ptrdiff_t>(dim), self.end());
    picked.insert(picked.begin() + static_cast<ptrdiff_t>(gaps.size() == 1 ? *gaps.begin() : 0),
                  broadcast.begin(), broadcast.end());
    const Operand* values = operand("values");
    join_from_the_end((values != nullptr ? *values : results_.front()).extents, picked);
    if (values != nullptr) {
      join_from_the_end(self, results_.front().extents);
    }
    mention(Mention::Kind::Entries, "indices", entries);
  }

  std::set<size_t> numbered_dims(size_t rank) const {
    std::set<size_t> numbered;
    for (size_t i = 0; rank > 0 && call_->op->in_table() && i < call_->arguments.size(); ++i) {
      if (numbers_dims(call_->parameter(i))) {
        for (const int64_t dim : numbers_in(call_->arguments[i])) {
          numbered.insert(static_cast<size_t>(dim + static_cast<int64_t>(rank)) % rank);
        }
      }
    }
    return numbered;
  }

  // All tensors have the dimensions of the one with the most, or its last few, or all but those
  // that the call names. A list of indices runs along the named one.
  Extents join_alike() {
    Extents frame;
    for (const Extents& tensor : axes_.tensors[position_]) {
      frame = tensor.size() > frame.size() ? tensor : frame;
    }
    const std::set<size_t> numbered = numbered_dims(frame.size());
    Extents others;
    for (size_t dim = 0; dim < frame.size(); ++dim) {
      if (!numbered.contains(dim)) {
        others.push_back(frame[dim]);
      }
    }
    const Operand* index = operand("index");
    const bool is_list = index != nullptr && index->extents.size() == 1 && numbered.size() == 1;
    for (const Extents& tensor : axes_.tensors[position_]) {
      if (is_list && tensor == index->extents) {
        continue;
      }
      const bool lacks_them = !numbered.empty() && tensor.size() < frame.size();
      for (size_t i = 0; lacks_them && i < std::min(tensor.size(), others.size()); ++i) {
        join(tensor[i], others[i]);
      }
      join_from_the_end(tensor, lacks_them ? Extents() : frame);
      if (is_list && tensor.size() == frame.size()) {
        join(index->extents.front(), tensor[*numbered.begin()]);
      }
    }
    if (results_.size() == 1 && call_->op->in_table()) {
      mention_range(results_.front().extents);
    }
    return frame;
  }

  // The numbers that say how long one dimension is.
  void mention_range(const Extents& viewed) {
    if (viewed.empty()) {
      return;
    }
    const int64_t rank = std::ssize(viewed);
    const Argument* dim = call_->find("dim");
    const Dims along = dim != nullptr ? numbers_in(*dim) : Dims{0};
    if (along.size() == 1 && along[0] >= -rank && along[0] < rank) {
      const Extent extent = viewed[static_cast<size_t>(wrap_dim(along[0], rank))];
      mention(Mention::Kind::End, "end", {extent});
      mention(Mention::Kind::Sizes, "length", {extent});
    }
    mention(Mention::Kind::Sizes, "n", {viewed.front()});
    mention(Mention::Kind::Sizes, "m", {viewed.back()});
    if (call_->find("dimension") != nullptr) {
      mention(Mention::Kind::Sizes, "size", {viewed.back()});
    }
  }

  void mention_arguments(const Extents& frame) {
    using enum Mention::Kind;
    const Extents& result = results_.front().extents;
    const std::set<size_t> numbered = numbered_dims(frame.size());
    for (const size_t dim : numbered) {
      named_.push_back(frame[dim]);
    }
    for (size_t i = 0; i < call_->arguments.size(); ++i) {
      const std::string& name = call_->parameter(i).name;
      const auto* list = std::get_if<Dims>(&call_->arguments[i]);
      if (numbers_dims(call_->parameter(i))) {
        mention(Mention::Kind::Numbers, name, frame);
      } else if (list == nullptr) {
        continue;
      } else if (name.starts_with("pad")) {
        mention(Pads, name, result);
      } else if (name.starts_with("split_size") && numbered.size() == 1) {
        Extents pieces;
        for (const Operand& piece : results_) {
          pieces.push_back(piece.extents[*numbered.begin()]);
        }
        mention(Pieces, name, pieces);
      } else if (name == "sizes" && numbered.size() == 1) {
        const auto first = result.begin() + static_cast<ptrdiff_t>(*numbered.begin());
        mention(Sizes, name, {first, first + std::ssize(*list)});
      } else if (list->size() == result.size() && name != "shifts") {
        mention(name == "stride" || name == "repeats" ? Entries : Sizes, name, result);
      }
    }
  }

  Axes axes_;
  std::map<TensorId, Extents> current_;
  Extents named_;

  // Of the statement at hand.
  size_t position_ = 0;
  const Call* call_ = nullptr;
  std::vector<Operand> operands_;
  std::vector<Operand> results_;
};

}  // namespace

Dims numbers_in(const Argument& argument) {
  if (const auto* number = std::get_if<Scalar>(&argument)) {
    return {number->integer()};
  }
  const auto* list = std::get_if<Dims>(&argument);
  return list != nullptr ? *list : Dims();
}

Axes find_axes(const Function& forward, const RunRecord& record) {
  return AxisFinder().find(forward, record);
}

}  // namespace viewsmith::minimizer
