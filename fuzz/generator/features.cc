#include "fuzz/generator/features.h"

#include <algorithm>
#include <bitset>
#include <cmath>

#include "core/overlap.h"
#include "fuzz/generator/feature_space.h"
#include "fuzz/generator/mechanism_features.h"

namespace viewsmith {
namespace features {
namespace {

using reference::Event;
using reference::StorageId;
using reference::TensorId;
using ReadKinds = std::bitset<kReadKinds>;

// Of each storage's writes and origins, only the latest count. That keeps the cost linear.
constexpr size_t kRemembered = 8;

struct TensorState {
  Layout layout;
  StorageId storage{};
  TensorId root{};
  int depth = 0;
  std::bitset<kViewKinds> chain;  // the views that `forward` took to reach it
  bool is_input = false;
};

// The storage was computed from another, by these kinds of operator.
struct Origin {
  StorageId storage{};
  ReadKinds kinds;
};

struct PastWrite {
  const Event* event = nullptr;
  WriteKind kind{};
};

struct StorageState {
  int64_t bytes = 0;
  int tensors = 0;
  bool left_by_set = false;
  ReadKinds made_by;
  ReadKinds read_by;
  SmallVector<Origin, 2> origins;
  SmallVector<PastWrite, 2> writes;
};

template <class Items, class T>
void remember(Items& items, const T& item) {
  if (items.size() == kRemembered) {
    items.erase(items.begin());
  }
  items.push_back(item);
}

template <class Kind, size_t kCount, class Visit>
void for_each_kind(const std::bitset<kCount>& kinds, Visit visit) {
  for (size_t i = 0; i < kCount; ++i) {
    if (kinds[i]) {
      visit(static_cast<Kind>(i));
    }
  }
}

bool reaches(const Event& write, const Layout& layout) {
  if (!write.partial) {
    return share_bytes(write.layout, layout);
  }
  return std::ranges::any_of(write.offsets, [&](int64_t offset) {
    return share_bytes({.dtype = write.layout.dtype, .offset = offset}, layout);
  });
}

int64_t first_byte(const Layout& layout) { return layout.offset * item_size(layout.dtype); }

bool has_infinity(const Statement& statement) {
  const Call* call = statement.call();
  return call != nullptr && call->op == &literal_operator() &&
         std::ranges::any_of(call->get<std::vector<Scalar>>("values"),
                             [](const Scalar& value) { return std::isinf(value.real()); });
}

// Replays a log, and notes the features as they occur.
class Survey {
 public:
  Survey(const Program& program, const reference::RunLog& log)
      : forward_(program.forward()), log_(log), bound_(forward_.value_names.size()) {
    const auto last_function = static_cast<int32_t>(program.functions.size()) - 1;
    auto event = log.events.begin();
    for (; event != log.events.end() && event->statement.function != last_function; ++event) {
      track(*event);
    }
    note(Item::InputInfinite, std::ranges::any_of(program.inputs().body, has_infinity));
    survey_inputs();
    while (event != log.events.end()) {
      const auto next = std::find_if(event, log.events.end(), [&](const Event& later) {
        return later.statement != event->statement;
      });
      survey_statement(forward_.body[event->statement.statement], {event, next});
      event = next;
    }
    survey_outputs();
    for (const Item item : items_in_text(program)) {
      note(item);
    }
  }

  std::vector<FeatureId> found() const {
    std::vector<FeatureId> ids;
    for_each_kind<FeatureId>(found_, [&](FeatureId id) { ids.push_back(id); });
    return ids;
  }

 private:
  void note(Item item, bool present = true) {
    if (present) {
      found_.set(id_of(item));
    }
  }

  void note(Relation relation, WriteKind write, const ReadKinds& kinds) {
    for_each_kind<ReadKind>(kinds,
                            [&](ReadKind read) { found_.set(related(relation, write, read)); });
  }

  TensorState& state(TensorId id) { return tensors_[static_cast<size_t>(id)]; }
  StorageState& state(StorageId id) { return storages_[static_cast<size_t>(id)]; }

  const Layout& operand(const Statement& statement, size_t slot) {
    return state(bound_[index_of(statement.operands[slot])]).layout;
  }

  // Brings the state up to date with an event.
  void track(const Event& event) {
    tensors_.resize(std::max(tensors_.size(), static_cast<size_t>(event.tensor) + 1));
    storages_.resize(std::max(storages_.size(), static_cast<size_t>(event.storage) + 1));
    TensorState& tensor = state(event.tensor);
    StorageState& storage = state(event.storage);
    if (event.kind == Event::Kind::Create || event.kind == Event::Kind::View) {
      tensor.root = event.kind == Event::Kind::View ? state(event.source).root : event.tensor;
      ++storage.tensors;
    }
    tensor.layout = event.layout;
    tensor.storage = event.storage;
    storage.bytes = std::max(storage.bytes, required_bytes(event.layout));
  }

  void survey_inputs() {
    for (StorageState& storage : storages_) {
      storage.tensors = 0;
    }
    for (size_t i = 0; i < log_.inputs.size(); ++i) {
      const TensorId id = bound_[index_of(forward_.parameters[i])] = log_.inputs[i];
      TensorState& input = state(id);
      note(Item::InputTwice, input.is_input);
      survey_input_layout(input.layout);
      for (size_t j = 0; j < i && !input.is_input; ++j) {
        const TensorState& other = state(log_.inputs[j]);
        if (other.storage == input.storage) {
          note(share_bytes(other.layout, input.layout) ? Item::InputsOverlap
                                                       : Item::InputsDisjoint);
          note(Item::InputsOfTwoDtypes, other.layout.dtype != input.layout.dtype);
        }
      }
      input.is_input = true;
      input.root = id;
      ++state(input.storage).tensors;
    }
  }

  void survey_input_layout(const Layout& layout) {
    const bool permuted = is_dense(layout) && !is_contiguous(layout);
    note(Item::InputGapped, !is_dense(layout) && !overlaps_itself(layout));
    note(Item::InputOffset, layout.offset != 0);
    note(Item::InputBroadcast, has_broadcast_dim(layout));
    note(Item::InputPermuted, permuted);
    note(Item::InputChannelsLast, permuted && layout.rank() >= 4 && layout.stride[1] == 1 &&
                                      layout.stride.back() == layout.size[1]);
    note(Item::InputEmpty, layout.numel() == 0);
    note(Item::InputScalar, layout.rank() == 0);
  }

  void survey_statement(const Statement& statement, std::span<const Event> events) {
    const Call* call = statement.call();
    const bool in_table = call != nullptr && call->op->in_table();
    sources_.clear();
    destinations_.clear();
    for (const Event& event : events) {
      if (in_table) {
        survey_change(*call->op, event);
      }
      track(event);
      if (in_table) {
        survey_access(*call->op, event);
      }
      if (event.kind == Event::Kind::Bind && statement.result) {
        bound_[index_of(*statement.result)] = event.tensor;
      }
    }
    if (in_table) {
      survey_call(statement, events);
    } else if (call != nullptr) {
      survey_callee(statement, events);
    }
  }

  // Of all that a branch or a body does, only its writes to the caller's storages count.
  void survey_callee(const Statement& statement, std::span<const Event> events) {
    std::vector<Passed> tensors;
    for (const ValueId value : statement.operands) {
      const TensorState& tensor = state(bound_[index_of(value)]);
      Passed& passed =
          tensors.emplace_back(Passed{tensor.storage, tensor.layout, tensor.depth > 0});
      for (const Event& event : events) {
        if (event.kind == Event::Kind::Write && event.storage == tensor.storage) {
          passed.was_written = true;
          remember(state(event.storage).writes, PastWrite{&event, WriteKind::Arithmetic});
        }
      }
    }
    for (const Item item : items_of_call(*statement.call(), tensors)) {
      note(item);
    }
  }

  // Before the event takes effect.
  void survey_change(const Operator& op, const Event& event) {
    if (event.kind != Event::Kind::Rebind && event.kind != Event::Kind::Restride) {
      return;
    }
    const TensorState& old = state(event.tensor);
    StorageState& storage = state(old.storage);
    if (op.form == Form::Out) {
      note(Item::OutResized, old.layout.size != event.layout.size);
    } else if (op.stem == "set") {
      note(Item::Set);
      note(Item::SetOnInput, old.is_input);
      storage.left_by_set = storage.left_by_set || old.storage != event.storage;
    } else if (op.stem.starts_with("resize")) {
      const bool is_view = old.depth > 0;
      note(is_view ? Item::ResizeShrinksView : Item::ResizeShrinksBase,
           event.layout.numel() < old.layout.numel());
      note(is_view ? Item::ResizeGrowsView : Item::ResizeGrowsBase,
           required_bytes(event.layout) > storage.bytes);
      note(Item::ResizeWithLiveViews, !is_view && storage.tensors > 1);
      note(Item::ResizeInput, old.is_input);
    } else {
      note(Item::InPlaceView);
      note(Item::InPlaceViewOnInput, old.is_input);
    }
  }

  void survey_access(const Operator& op, const Event& event) {
    if (event.kind == Event::Kind::View) {
      survey_view(view_kind(op), event);
    } else if (event.kind == Event::Kind::Create) {
      survey_result(op, event);
    } else if (event.kind == Event::Kind::Read) {
      survey_read(op, event);
    } else if (event.kind == Event::Kind::Write && op.form != Form::Pure) {
      survey_write(write_kind(op), event);
    }
  }

  void survey_view(ViewKind kind, const Event& event) {
    const TensorState& source = state(event.source);
    TensorState& view = state(event.tensor);
    view.depth = source.depth + 1;
    view.chain = source.chain;
    view.chain.set(static_cast<size_t>(kind));
    note(Item::ViewOfAsStrided, source.chain[static_cast<size_t>(ViewKind::AsStrided)]);
    if (kind == ViewKind::AsStrided) {
      const TensorState& root = state(view.root);
      note(Item::AsStridedOfView, source.depth > 0);
      note(Item::AsStridedPastInput,
           root.is_input && (first_byte(view.layout) < first_byte(root.layout) ||
                             required_bytes(view.layout) > required_bytes(root.layout)));
    }
  }

  void survey_result(const Operator& op, const Event& event) {
    StorageState& storage = state(event.storage);
    for (const Event* source : sources_) {
      storage.made_by.set(static_cast<size_t>(read_kind(op)));
      for (const Origin& origin : state(source->storage).origins) {
        remember(storage.origins, Origin{origin.storage, origin.kinds | storage.made_by});
      }
      remember(storage.origins, Origin{source->storage, storage.made_by});
    }
    note(Item::HiddenBytes, (op.family == Family::ViewScatter || op.stem == "copy") &&
                                (event.layout.offset != 0 || !is_dense(event.layout)));
  }

  void survey_read(const Operator& op, const Event& event) {
    sources_.push_back(&event);
    const auto kind = ReadKinds().set(static_cast<size_t>(read_kind(op)));
    for (const PastWrite& write : state(event.storage).writes) {
      if (reaches(*write.event, event.layout)) {
        note(Item::WriteSeenThroughAlias, write.event->tensor != event.tensor);
        note(Relation::ReadAfter, write.kind, op.form == Form::Pure ? kind : ReadKinds());
      }
    }
    state(event.storage).read_by |= op.form == Form::Pure ? kind : ReadKinds();
  }

  void survey_write(WriteKind kind, const Event& event) {
    StorageState& storage = state(event.storage);
    const TensorState& tensor = state(event.tensor);
    found_.set(written_dtype(event.layout.dtype));
    for_each_kind<ViewKind>(tensor.chain,
                            [&](ViewKind view) { found_.set(write_through(kind, view)); });
    note(Relation::SourceWritten, kind, storage.read_by);
    note(Relation::ResultWritten, kind, storage.made_by);
    for (const Event* source : sources_) {
      for (const Origin& origin : state(source->storage).origins) {
        note(Relation::WrittenBack, kind, origin.storage == event.storage ? origin.kinds : 0);
      }
    }
    if (!storage.writes.empty()) {
      found_.set(write_after(kind, storage.writes.back().kind));
    }
    note(Item::DeepChain, tensor.depth > 8);
    note(Item::WriteAfterSet, storage.left_by_set);

    note(Item::WriteScalar, event.layout.rank() == 0);
    note(Item::WriteSelfOverlapping, overlaps_itself(event.layout));
    note(Item::OutStrided, kind == WriteKind::Out && !is_contiguous(event.layout));
    note(Item::OutSeveral, kind == WriteKind::Out && !destinations_.empty());
    note(Item::ForeachOnOneStorage,
         kind == WriteKind::Foreach &&
             std::ranges::count(destinations_, event.storage, &Event::storage) > 0);
    destinations_.push_back(&event);
    remember(storage.writes, PastWrite{&event, kind});
  }

  // What only the statement as a whole shows.
  void survey_call(const Statement& statement, std::span<const Event> events) {
    const Operator& op = *statement.call()->op;
    if (op.family == Family::Composite && op.form == Form::Pure) {
      const auto has = [&](Event::Kind kind) {
        return std::ranges::count(events, kind, &Event::kind) > 0;
      };
      note(has(Event::Kind::Create) ? Item::CompositeCopies
           : has(Event::Kind::View) ? Item::CompositeAliases
                                    : Item::CompositeReturnsArgument);
    }
    if (op.form == Form::InPlace && op.family != Family::Metadata && !statement.operands.empty()) {
      note(Item::WriteEmpty, operand(statement, 0).numel() == 0);
    }
    if (op.schema.find("indices") && statement.operands.size() > 1) {
      note(Item::MaskIndex, operand(statement, 1).dtype == DType::Bool);
    }
    if (!op.element || is_comparison(*op.element) || destinations_.size() != 1) {
      return;
    }
    DType common = DType::Bool;
    for (const Event* source : sources_) {
      common = source->layout.rank() == 0 ? common : promote_types(common, source->layout.dtype);
    }
    note(op.form == Form::Out ? Item::OutOtherDtype : Item::InPlaceNarrows,
         common != DType::Bool && common != destinations_.front()->layout.dtype);
  }

  void survey_outputs() {
    std::vector<bool> tensor_returned(tensors_.size());
    std::vector<bool> storage_returned(storages_.size());
    for (const TensorId id : log_.outputs) {
      const TensorState& output = state(id);
      const bool again = tensor_returned[static_cast<size_t>(id)];
      note(Item::ReturnsInput, output.is_input);
      note(again ? Item::ReturnsTwice : Item::ReturnsAliases,
           storage_returned[static_cast<size_t>(output.storage)]);
      tensor_returned[static_cast<size_t>(id)] = true;
      storage_returned[static_cast<size_t>(output.storage)] = true;
      for (const PastWrite& write : state(output.storage).writes) {
        note(Item::WriteSeenThroughAlias,
             write.event->tensor != id && reaches(*write.event, output.layout));
        for_each_kind<ViewKind>(output.chain,
                                [&](ViewKind view) { found_.set(returned_view(view)); });
      }
    }
  }

  const Function& forward_;
  const reference::RunLog& log_;
  std::vector<TensorId> bound_;  // by ValueId; for a list, one of its items
  std::vector<TensorState> tensors_;
  std::vector<StorageState> storages_;
  SmallVector<const Event*, 4> sources_;       // what the present statement has read
  SmallVector<const Event*, 4> destinations_;  // and written
  std::bitset<kMaxFeatures> found_;
};

}  // namespace
}  // namespace features

std::vector<FeatureId> alias_features(const Program& program, const reference::RunLog& log) {
  return features::Survey(program, log).found();
}

std::vector<FeatureId> alias_features(const Program& program) {
  reference::RunLog log;
  ensure(reference::run(program, &log).status == Status::Ok, "only an ok program has features");
  reference::fold_callees(log);
  return alias_features(program, log);
}

}  // namespace viewsmith
