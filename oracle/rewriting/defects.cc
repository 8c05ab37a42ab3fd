#include "oracle/rewriting/defects.h"

#include <algorithm>
#include <string>
#include <utility>

#include "core/errors.h"
#include "core/spelling.h"
#include "oracle/run_facts.h"

namespace viewsmith::rewriting {
namespace {

template <class... Args>
Rewrite defect(std::string name, fmt::format_string<Args...> pattern, Args&&... arguments) {
  return {std::move(name), text(pattern, std::forward<Args>(arguments)...)};
}

// A step without a result has a made-up name, which the graph does not show.
std::string shown(const Step& step) {
  const std::string& overload = step.op().full_name;
  const bool unnamed = step.name.find('#') != std::string::npos;
  return quote(unnamed ? overload.substr(0, overload.rfind('.')) : step.name);
}

std::string shown(const Held& tensor) { return quote(tensor.name); }

// Names the step before the pass that a write now does the work of.
std::string shown_origin(const Edits& edits, const Step& write) {
  if (const Step* kept = edits.twin(write)) {
    return shown(*kept);
  }
  for (const Step& old : edits.before.steps) {
    const auto is_written = [&](const Held& was) {
      const Held& is = write.written.front();
      return edits.same(was, is) || edits.same(was, was.as_of(is));
    };
    if (edits.twin(old) == nullptr && !old.is_view() && !write.written.empty() &&
        std::ranges::any_of(old.results, is_written)) {
      return shown(old);
    }
  }
  return shown(write);
}

// What the operator has in common with those that a pass is likely to treat alike.
std::string kind_of(const Operator& op) {
  return op.family == Family::ViewScatter ? "view scatter"
         : op.family == Family::Custom    ? "custom operator"
         : op.family == Family::Foreach   ? "foreach"
                                          : op.stem;
}

std::string made_in_place(const Edits& edits, const Step& write, const Held& target) {
  const Held* input = edits.after.argument_on(target.storage);
  const Step* maker = edits.after.maker_of(target.storage);
  return text("made {} write {} in place", shown_origin(edits, write),
              input != nullptr   ? "the input " + shown(*input)
              : maker != nullptr ? shown(*maker)
                                 : shown(target));
}

// For a value that has lost its own memory.
std::string put_in_place_of(const Edits& edits, const Use& use) {
  const Step* copy = edits.before.maker_of(use.was->storage);
  const Step* source = edits.after.maker_of(use.is->storage);
  const Held* input = edits.after.argument_on(use.is->storage);
  return text("let {} use the memory of {}", copy != nullptr ? shown(*copy) : shown(*use.was),
              input != nullptr    ? "the input " + shown(*input)
              : source != nullptr ? shown(*source)
                                  : shown(*use.is));
}

std::string later_use(const Use& use) {
  return use.reader != nullptr ? text("{} reads it afterwards", shown(*use.reader))
                               : "the graph returns it";
}

bool is_written_before(const Edits& edits, StorageId storage) {
  const std::optional<StorageId> home = edits.home(storage);
  return home && std::ranges::any_of(edits.before.steps,
                                     [&](const Step& step) { return step.writes(*home); });
}

Rewrite overwrites_live_value(const Edits& edits, const Step& write, const Use& use) {
  return defect("in-place overwrites live value", "{}, though {} is still needed: {}",
                made_in_place(edits, write, *use.is), shown(*use.was), later_use(use));
}

Rewrite writes_constant_input(const Edits& edits, const Step& write, const Held& input) {
  return defect("in-place on unwritten input", "{}, though the graph does not change that input",
                made_in_place(edits, write, input));
}

Rewrite returns_input(const Edits& edits, const Use& use) {
  return defect("returns an input's memory",
                "{}, though the graph returns it, and the caller expects new memory",
                put_in_place_of(edits, use));
}

// The use had the right value until `write`.
Rewrite explain_spoiled(const Edits& edits, const Use& use, const Step& write) {
  const StorageId storage = use.is->storage;
  const bool on_input = edits.after.argument_on(storage) != nullptr;
  const bool stayed = edits.home(storage) == use.was->storage;
  if (edits.moved_in(write, storage)) {
    if (on_input && stayed && !is_written_before(edits, storage)) {
      return writes_constant_input(edits, write, *use.is);
    }
    const bool is_final = use.reader == nullptr ? stayed
                                                : use.reader->writes(*use.is) &&
                                                      !edits.moved_in(*use.reader, storage);
    if (on_input && is_final) {
      return defect("in-place outlasts the write-back",
                    "{}, though the graph's own write to that input does not replace the result",
                    made_in_place(edits, write, *use.is));
    }
    return overwrites_live_value(edits, write, use);
  }
  if (stayed) {
    return defect("reorders dependent accesses", "put {} before {}, which it then overwrites",
                  shown(write),
                  use.reader != nullptr ? "the read by " + shown(*use.reader) : "an earlier write");
  }
  if (const Step* moved = edits.last_moved_in(use.is->storage, &write)) {
    return defect("write-back overwrites in-place result",
                  "{}, though {} then overwrites the result, and {}",
                  made_in_place(edits, *moved, *use.is), shown(write), later_use(use));
  }
  if (on_input && use.reader == nullptr) {
    return returns_input(edits, use);
  }
  return defect("dropped copy's source is overwritten", "{}, though {} then overwrites it, and {}",
                put_in_place_of(edits, use), shown(write), later_use(use));
}

// as_strided and its kin count from the start of a storage, so equal elements are not enough.
std::optional<Rewrite> explain_moved_storage(const Edits& edits, const Step& step) {
  const auto addresses = [](const Step& each) {
    return each.op().has(Tag::AddressesStorage) && !each.operands.empty();
  };
  for (const Step& old : addresses(step) ? std::span(edits.before.steps) : std::span<Step>()) {
    if (!addresses(old) || edits.twin(old) != (edits.twin(step) != nullptr ? &step : nullptr)) {
      continue;
    }
    const Held& was = old.operands.front();
    const Held& is = step.operands.front();
    if (edits.same(was, is) &&
        (!same_placement(was.layout, is.layout) || was.cells->size() != is.cells->size())) {
      return defect("changes storage under as_strided",
                    "gave {} the same elements in another storage: {} in {} bytes, where it "
                    "counts on {} in {} bytes",
                    shown(old), to_string(is.layout), is.cells->size(), to_string(was.layout),
                    was.cells->size());
    }
  }
  return std::nullopt;
}

// Whether a write to the use is gone, with nothing in its place.
bool only_lacks(const Edits& edits, const Use& use, const Step* write) {
  return write != nullptr && edits.twin(*write) == nullptr &&
         edits.home(use.is->storage) == use.was->storage &&
         edits.last_moved_in(use.is->storage, use.reader) == nullptr;
}

Rewrite drops_write(const Use& use, const Step& write) {
  return defect("drops a write", "dropped {}, which writes {}", shown(write), shown(*use.was));
}

// `write` gave the use its value before the pass, and does not now.
std::optional<Rewrite> explain_missed(const Edits& edits, const Use& use, const Step& write) {
  const Step* kept = edits.twin(write);
  if (kept == nullptr) {
    if (const Step* moved = edits.last_moved_in(use.is->storage, use.reader)) {
      return defect("in-place misses the write-back",
                    "{} and dropped {}, though that leaves other values in {}",
                    made_in_place(edits, *moved, *use.is), shown(write), shown(*use.is));
    }
    return drops_write(use, write);
  }
  if (use.reader != nullptr && kept > use.reader) {
    return defect("reorders dependent accesses", "put {} before {}, whose write it should see",
                  shown(*use.reader), shown(write));
  }
  if (!kept->writes(use.is->storage)) {
    return defect("separates two aliases", "parted {} from the memory that {} writes",
                  shown(*use.was), shown(write));
  }
  return std::nullopt;
}

Rewrite explain_miscomputed(const Edits& edits, const Use& use) {
  const Step* lost = edits.first_lost(*use.was);
  const Step* source = edits.after.maker_of(use.is->storage);
  if (lost == nullptr) {
    return use.reader == nullptr || use.reader->name == use.is->name
               ? defect("", "changed the value of {}", shown(*use.was))
               : defect("passes another value", "gave {} to {} in place of {}", shown(*use.is),
                        shown(*use.reader), shown(*use.was));
  }
  if (source != nullptr && edits.twin(*source) == nullptr && source->operands.empty()) {
    return defect("folds to a wrong constant", "replaced {} by {}, which has other values",
                  shown(*use.was), shown(*source));
  }
  std::string name = "miscomputes " + kind_of(lost->op());
  return edits.twin(*lost) != nullptr
             ? defect(std::move(name), "changed the arguments of {}, and so its result",
                      shown(*lost))
             : defect(std::move(name), "replaced {} by something that has other values",
                      shown(*lost));
}

Rewrite explain_values(const Edits& edits, Place place) {
  const Use use = edits.first_wrong_use(place);
  const bool is_outcome =
      use.reader != nullptr &&
      std::ranges::none_of(use.reader->operands, [&](const Held& each) { return &each == use.is; });
  if (is_outcome && use.reader->overlaps) {
    return explain_overlap(edits, *use.reader);
  }
  const Step* old_reader = use.reader != nullptr ? edits.twin(*use.reader) : nullptr;
  const Step* write = is_outcome ? nullptr : last_write(edits.before, *use.was, old_reader);
  // A dropped write that undid an earlier one would make that one look like the spoiler.
  if (const Step* spoiler =
          is_outcome || only_lacks(edits, use, write) ? nullptr : edits.spoiler(use)) {
    const int32_t view = spoiler->written.front().step;  // it may be meant for other elements
    const std::optional<Rewrite> moved =
        view != kNoStep ? explain_moved_storage(edits, edits.after.steps[view]) : std::nullopt;
    return moved ? *moved : explain_spoiled(edits, use, *spoiler);
  }
  const std::vector<bool> behind = edits.after.steps_behind({use.is});
  for (size_t i = 0; i < behind.size(); ++i) {
    if (std::optional<Rewrite> moved =
            behind[i] ? explain_moved_storage(edits, edits.after.steps[i]) : std::nullopt) {
      return *moved;
    }
  }
  if (is_outcome && old_reader->call.arguments != use.reader->call.arguments) {
    return defect("miscomputes " + kind_of(old_reader->op()),
                  "changed the arguments of {}, and so its result", shown(*old_reader));
  }
  if (write != nullptr) {
    // A write-back that went with a call made in-place is not to blame if that call is wrong.
    const Held& source = write->operands.back();
    if (edits.twin(*write) == nullptr &&
        edits.last_moved_in(use.is->storage, use.reader) != nullptr && !edits.survives(source) &&
        edits.first_lost(source) != nullptr) {
      return explain_miscomputed(edits, {&source, use.is, use.reader});
    }
    if (std::optional<Rewrite> missed = explain_missed(edits, use, *write)) {
      return *missed;
    }
  }
  // Later writes may have gone to other elements than the one that was dropped.
  for (; write != nullptr; write = last_write(edits.before, *use.was, write)) {
    if (only_lacks(edits, use, write)) {
      return drops_write(use, *write);
    }
  }
  return explain_miscomputed(edits, use);
}

// The two have one storage after the pass, and had two.
Rewrite explain_sharing(const Edits& edits, Place place, Place other) {
  const Held& is = *edits.after.at(place);
  const bool on_input = edits.after.argument_on(is.storage) != nullptr;
  const bool stayed = edits.home(is.storage) == edits.before.at(place)->storage;
  const Use guest{edits.before.at(stayed ? other : place), edits.after.at(stayed ? other : place)};
  const Use host{edits.before.at(stayed ? place : other), edits.after.at(stayed ? place : other)};
  const Step* moved = edits.last_moved_in(is.storage);
  if (moved == nullptr) {
    return on_input ? returns_input(edits, guest)
                    : defect("merges two outputs", "{}, though the graph returns both",
                             put_in_place_of(edits, guest));
  }
  if (on_input && !is_written_before(edits, is.storage)) {
    return writes_constant_input(edits, *moved, is);
  }
  for (const Step& step : edits.after.steps) {
    if (step.overlaps && step.writes(is.storage) && edits.moved_in(step, is.storage) &&
        step.reads_first()) {
      return explain_overlap(edits, step);
    }
  }
  // Shared memory is the lesser symptom of a bug that also spoils values.
  for (const Use& use : {guest, host}) {
    if (const Step* write = edits.same(*use.was, *use.is) ? nullptr : edits.spoiler(use)) {
      return explain_spoiled(edits, use, *write);
    }
  }
  // A write-back of another tensor is that bug even if the values happen to be equal.
  const Step* last = last_write(edits.after, is.whole());
  if (on_input && last != nullptr && last > moved && last->op().has(Tag::Copies) &&
      last->operands.back().storage != is.storage) {
    return explain_spoiled(edits, guest, *last);
  }
  return on_input ? defect("in-place result is returned",
                           "{}, though the graph returns the result, which then shares its memory",
                           made_in_place(edits, *moved, is))
                  : overwrites_live_value(edits, *moved, host);
}

Rewrite explain_prints(const Edits& edits) {
  const std::vector<std::string>& was = edits.before.seen.effects;
  const std::vector<std::string>& is = edits.after.seen.effects;
  if (std::ranges::is_permutation(was, is)) {
    return defect("reorders prints", "changed the order in which the graph prints");
  }
  return defect(is.size() < was.size() ? "drops a print" : "changes prints",
                "changed what the graph prints, from {} lines to {}", was.size(), is.size());
}

}  // namespace

Rewrite explain_mismatch(const Edits& edits, const Mismatch& mismatch) {
  const Place place = mismatch.place;
  if (mismatch.kind == MismatchKind::Effects) {
    return explain_prints(edits);
  }
  const auto in_both = [&](Place each) {
    return edits.before.at(each) != nullptr && edits.after.at(each) != nullptr;
  };
  if (!in_both(place) || mismatch.kind == MismatchKind::Layout ||
      (mismatch.other && !in_both(*mismatch.other))) {
    return defect("", "left {} where there was {}{}", mismatch.actual, mismatch.expected,
                  in_both(place) ? ", in " + place_text(place) : "");
  }
  if (mismatch.kind != MismatchKind::Alias) {
    return explain_values(edits, place);
  }
  const Place other = *mismatch.other;
  if (edits.after.at(place)->storage == edits.after.at(other)->storage) {
    return explain_sharing(edits, place, other);
  }
  return defect("separates two aliases", "gave {} and {} separate memory, though they shared it",
                shown(*edits.before.at(place)), shown(*edits.before.at(other)));
}

Rewrite explain_overlap(const Edits& edits, const Step& step) {
  const Held& target = step.operands[written_slots(step.call).front()];
  if (!edits.moved_in(step, target.storage)) {
    return defect("dropped copy overlaps a write",
                  "let {} read the memory that it writes, where it read a copy", shown(step));
  }
  // Compilers have other code for the operators that they do not know.
  const bool is_custom = step.op().family == Family::Custom;
  return defect(
      is_custom ? "custom operator overwrites own operand" : "in-place overwrites own operand",
      "{}, though the same call reads that memory through another operand",
      made_in_place(edits, step, target));
}

Rewrite explain_failure(const Edits& edits) {
  const std::vector<Step>& steps = edits.after.steps;
  if (!steps.empty() && steps.back().overlaps && steps.back().written.empty()) {
    return explain_overlap(edits, steps.back());
  }
  return (steps.empty() ? std::nullopt : explain_moved_storage(edits, steps.back()))
      .value_or(defect("", "left a graph that has no meaning: {}", edits.after.seen.message));
}

}  // namespace viewsmith::rewriting
