#include "targets/torch/trials.h"

#include <algorithm>
#include <utility>

#include "oracle/regression.h"
#include "targets/check.h"
#include "targets/torch/fresh_values.h"

namespace viewsmith::pytorch {
namespace {

constexpr std::string_view kPart = "{part}";

// Among the names of switches in Experience::hanging.
constexpr const char* kOfferHook = "(switches)";
constexpr const char* kStagesHook = "(stages)";

// Words that need a part are dropped if there is none.
std::string with_part(std::string words, const std::optional<std::string>& part) {
  const size_t place = words.find(kPart);
  if (place == std::string::npos) {
    return words;
  }
  return part ? words.replace(place, kPart.size(), *part) : "";
}

Located implied_by(const Switch& cure, std::vector<Mismatch> remaining,
                   const std::optional<std::string>& part = std::nullopt) {
  return {.cause = {.pass = cure.name,
                    .defect = with_part(cure.defect, part),
                    .rewrite = with_part(cure.sentence, part),
                    .confirmed = true},
          .owner = cure.owner,
          .remaining = std::move(remaining)};
}

template <class Item>
std::vector<Item> without(std::vector<Item> items, const Item& item) {
  std::erase(items, item);
  return items;
}

}  // namespace

Trials::Trials(Session& session, Target& layer, Experience& experience, const Program& program,
               const Mismatch& mismatch)
    : session_(session),
      layer_(layer),
      experience_(experience),
      program_(program),
      expected_(layer.contract().expect(program)),
      inquiry_{.failure = mismatch},
      route_(gave_a_result(mismatch.kind) && session.has_shortcut(layer.name())
                 ? Session::Route::Shortcut
                 : Session::Route::Full) {
  ask_for_offer({});
}

void Trials::ask_for_offer(std::vector<std::string> passes) {
  inquiry_.passes = std::move(passes);
  runs_.clear();
  offer_ = {.any = true, .stages = true};  // if its switches cannot even be listed
  if (experience_.hanging.contains(kOfferHook)) {
    return;
  }
  Answer answer = session_.inquire(program_, layer_.name(), inquiry_);
  if (answer.kind == Outcome::Kind::Finished) {
    offer_ = std::move(answer.offer);
  } else if (answer.kind == Outcome::Kind::Hung) {
    experience_.hanging.insert(kOfferHook);
  }
}

std::vector<Pipeline> Trials::pipelines(bool needs_result) {
  if (!offer_.stages || experience_.hanging.contains(kStagesHook)) {
    return {};
  }
  Inquiry inquiry = inquiry_;
  inquiry.wants = Inquiry::Wants::Stages;
  inquiry.needs_result = needs_result;
  Answer answer = session_.inquire(
      inquiry.failure.on_fresh_values ? with_fresh_values(program_).program : program_,
      layer_.name(), inquiry, has_failed_ ? route_ : Session::Route::Full);
  if (answer.kind == Outcome::Kind::Hung) {
    experience_.hanging.insert(kStagesHook);
  }
  for (Pipeline& pipeline : answer.pipelines) {
    for (Stage& stage : pipeline.stages) {
      if (stage.eager) {
        stage.eager->inexact = expected_.inexact;
      }
    }
  }
  return std::move(answer.pipelines);
}

const Session::SwitchedRun& Trials::run(const std::vector<size_t>& switches,
                                        const std::optional<Parts>& only) {
  const auto [entry, is_new] = runs_.try_emplace({switches, only});
  if (is_new) {
    entry->second = run_now(switches, only);
    // A failure that the shortcut does not show would seem to be cured there by any switch.
    if (route_ == Session::Route::Shortcut && !has_failed_ && !switches.empty()) {
      run_now({}, std::nullopt);
    }
    if (route_ == Session::Route::Shortcut && !has_failed_) {
      route_ = Session::Route::Full;
      entry->second = run_now(switches, only);
    }
  }
  return entry->second;
}

Session::SwitchedRun Trials::run_now(const std::vector<size_t>& switches,
                                     const std::optional<Parts>& only) {
  Session::SwitchedRun result;
  std::string names;
  for (const size_t index : switches) {
    names += offer_.switches[index].name + '\n';
  }
  result.outcome.kind = Outcome::Kind::Hung;
  if (!experience_.hanging.contains(names)) {
    Inquiry inquiry = inquiry_;
    inquiry.switches = switches;
    inquiry.only = only;
    result = session_.run_switched(program_, layer_.name(), std::move(inquiry), route_);
  }
  if (result.outcome.kind == Outcome::Kind::Hung) {
    experience_.hanging.insert(names);
  }
  if (effect(result) == Effect::StillFails) {
    has_failed_ = true;
    has_reproduced_ = has_reproduced_ || std::ranges::all_of(result.parts, &Parts::empty);
  }
  return result;
}

Trials::Effect Trials::effect(const Session::SwitchedRun& run) const {
  const Mismatch& failure = inquiry_.failure;
  if (run.outcome.kind != Outcome::Kind::Finished) {
    const bool crashes_too =
        failure.kind == MismatchKind::Crash && run.outcome.kind == Outcome::Kind::Crashed;
    return crashes_too ? Effect::StillFails : Effect::Unknown;
  }
  Effect found = Effect::Cures;
  for (const Mismatch& each : all_departures(expected_, run.outcome)) {
    if (each.kind == failure.kind && each.place == failure.place) {
      // The other call may have a failure of its own, which need not be this one.
      if (each.on_fresh_values == failure.on_fresh_values) {
        return Effect::StillFails;
      }
    } else if (each.kind == MismatchKind::Shape &&
               (each.place == failure.place || each.place.part == Place::Part::Run)) {
      found = Effect::Unknown;  // nothing more was compared
    }
  }
  return found;
}

bool Trials::disproves(size_t index) { return effect(run({index})) == Effect::StillFails; }

bool Trials::reproduces() {
  if (has_reproduced_) {
    return true;
  }
  const Session::SwitchedRun& plain = run({});
  return inquiry_.failure.kind == MismatchKind::Exception
             ? plain.outcome.kind == Outcome::Kind::Raised
             : effect(plain) == Effect::StillFails;
}

std::optional<Located> Trials::try_switch(size_t index, const std::string* likely) {
  const Switch& candidate = offer_.switches[index];
  const Session::SwitchedRun& off = run({index});
  if (effect(off) != Effect::Cures || off.parts.front().empty()) {
    return std::nullopt;
  }
  const std::vector<Mismatch> remaining = all_departures(expected_, off.outcome);
  if (!candidate.has_parts || (likely != nullptr && likely->empty())) {
    return implied_by(candidate, remaining);
  }
  const Parts& parts = off.parts.front();
  for (const std::string& part : parts) {
    const bool is_likely = likely != nullptr ? with_part(candidate.defect, part) == *likely
                                             : experience_.culprits.contains(part);
    if (is_likely && is_sole_culprit(index, parts, part)) {
      return implied_by(candidate, remaining, part);
    }
  }
  const std::optional<std::string> culprit = find_culprit(index, parts);
  if (culprit) {
    experience_.culprits.insert(*culprit);
  }
  return implied_by(candidate, remaining, culprit);
}

// Many parts hide a failure by the way, if they are off. Only one can also cause it all alone.
bool Trials::is_sole_culprit(size_t index, const Parts& parts, const std::string& part) {
  return parts.size() == 1 || (effect(run({index}, without(parts, part))) == Effect::StillFails &&
                               effect(run({index}, Parts{part})) == Effect::Cures);
}

std::optional<std::string> Trials::find_culprit(size_t index, const Parts& parts) {
  // With the first `right` parts on, the program is right, and with the first `wrong` it fails.
  size_t right = 0;
  size_t wrong = parts.size();
  while (wrong - right > 1) {
    const size_t middle = (right + wrong) / 2;
    const Parts off(parts.begin() + static_cast<std::ptrdiff_t>(middle), parts.end());
    const Effect found = effect(run({index}, off));
    if (found == Effect::Unknown) {
      return std::nullopt;
    }
    (found == Effect::Cures ? right : wrong) = middle;
  }
  return is_sole_culprit(index, parts, parts[right]) ? std::optional(parts[right]) : std::nullopt;
}

// A repair may let a compiler get as far as refusing the program, or raising where eager does.
bool Trials::is_refused(const Session::SwitchedRun& run) const {
  return run.outcome.kind == Outcome::Kind::Raised &&
         judge(layer_.contract(), program_, expected_, run.outcome, /*strict=*/false).kind !=
             Verdict::Kind::Mismatch;
}

bool Trials::is_flawless(const Session::SwitchedRun& run) {
  if (effect(run) != Effect::Cures) {
    return is_refused(run);
  }
  std::vector<Mismatch> left = unexcused(all_departures(expected_, run.outcome), layer_.contract(),
                                         program_, expected_, /*strict=*/false);
  Target* lower = layer_.lower_layer();
  if (left.empty() || lower == nullptr) {
    return left.empty();
  }
  if (!below_) {
    below_ = all_departures(expected_, lower->run(program_));
  }
  return regressions(std::move(left), *below_).empty();
}

std::optional<Located> Trials::try_repairs() {
  std::vector<size_t> repairs;
  for (size_t i = 0; i < offer_.switches.size(); ++i) {
    if (offer_.switches[i].repairs) {
      repairs.push_back(i);
    }
  }
  if (repairs.empty() || !is_flawless(run(repairs))) {
    return std::nullopt;
  }
  std::vector<size_t> fired;
  for (size_t i = 0; i < repairs.size(); ++i) {
    if (!run(repairs).parts[i].empty()) {
      fired.push_back(repairs[i]);
    }
  }
  auto guilty = std::ranges::find_if(fired, [&](size_t each) {
    return fired.size() == 1 || effect(run({each})) == Effect::Cures || is_refused(run({each}));
  });
  if (guilty == fired.end()) {  // it takes several, so any that it needs will do
    guilty = std::ranges::find_if(
        fired, [&](size_t each) { return !is_flawless(run(without(repairs, each))); });
  }
  if (guilty == fired.end()) {
    return std::nullopt;
  }
  const Session::SwitchedRun& alone = fired.size() == 1 ? run(repairs) : run({*guilty});
  return implied_by(offer_.switches[*guilty], all_departures(expected_, alone.outcome));
}

}  // namespace viewsmith::pytorch
