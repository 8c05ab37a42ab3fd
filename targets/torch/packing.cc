#include "targets/torch/packing.h"

#include <algorithm>
#include <utility>

#include "oracle/traits/traits.h"

namespace viewsmith::pytorch {
namespace {

// Positions in the batch.
using Members = std::vector<size_t>;

class Packer {
 public:
  Packer(Session& session, const std::string& layer, std::span<const Program* const> programs,
         Session::Route route)
      : session_(session),
        route_(route),
        layer_(layer),
        screen_(session.profile(layer).screen.empty() ? layer : session.profile(layer).screen),
        quick_screen_(session.profile(layer).quick_screen),
        programs_(programs),
        outcomes_(programs.size()) {}

  std::vector<Outcome> run() {
    const TraitSet printing{Trait::Print, Trait::WithEffects};
    const TraitSet raising{Trait::WritesSharedInput, Trait::ChangesInputMetadata,
                           Trait::StridedOrResizedOut, Trait::SeesInputMemory};
    Members pack;
    for (size_t i = 0; i < programs_.size(); ++i) {
      const TraitSet traits = find_traits(*programs_[i], printing | raising).traits;
      // A pack's lines would not tell whose they are, and one graph is one node for autograd.
      if (traits.has_any(printing) || programs_[i]->has_main()) {
        solve({i}, layer_, true);
      } else if (programs_.size() == 1 || (traits.empty() && passes_quick_screen(*programs_[i])) ||
                 passes_screen_alone(i)) {
        pack.push_back(i);
      }
    }
    solve(pack, layer_, screen_ == layer_);
    return std::move(outcomes_);
  }

 private:
  bool passes_quick_screen(const Program& program) {
    return quick_screen_.empty() ||
           session_.run(program, quick_screen_).kind == Outcome::Kind::Finished;
  }

  // False if that run has settled the program's outcome.
  bool passes_screen_alone(size_t member) {
    solve({member}, screen_, true);
    return screen_ != layer_ && has_finished(member);
  }

  bool has_finished(size_t member) const {
    return outcomes_[member].kind == Outcome::Kind::Finished;
  }

  void solve(const Members& members, const std::string& layer, bool screened) {
    if (members.empty()) {
      return;
    }
    Session::PackResult result = run_members(members, layer);
    if (!result.outcomes.empty()) {
      for (size_t i = 0; i < members.size(); ++i) {
        settle(members[i], std::move(result.outcomes[i]), members, layer);
      }
      return;
    }
    if (members.size() > 1) {
      split(members, result, layer, screened);
    }
    // If no member is to blame, the failure is the pack's own.
    if (members.size() == 1 || (layer == layer_ && std::ranges::all_of(members, [&](size_t member) {
                                  return has_finished(member);
                                }))) {
      settle(members.front(), std::move(result.failure), members, layer);
    }
  }

  void settle(size_t member, Outcome outcome, const Members& members, const std::string& layer) {
    if (members.size() > 1 || layer != layer_) {
      outcome.pack = members;
    }
    outcomes_[member] = std::move(outcome);
  }

  void split(Members members, const Session::PackResult& result, const std::string& layer,
             bool screened) {
    if (result.failure.kind == Outcome::Kind::Hung) {
      // Halving would wait out a long deadline at every level.
      for (const size_t member : members) {
        solve({member}, layer, screened);
      }
    } else if (result.blamed && *result.blamed < members.size()) {
      const auto blamed = members.begin() + static_cast<ptrdiff_t>(*result.blamed);
      solve({*blamed}, layer, screened);
      members.erase(blamed);
      solve(members, layer, screened);
    } else if (!screened) {
      // Halving on the screen finds most culprits without compiling any C++ for the innocent.
      halve(members, screen_);
      std::erase_if(members, [&](size_t member) { return !has_finished(member); });
      solve(members, layer, true);
    } else {
      halve(members, layer);
    }
  }

  void halve(const Members& members, const std::string& layer) {
    const auto middle = members.begin() + static_cast<ptrdiff_t>(members.size() / 2);
    solve({members.begin(), middle}, layer, true);
    solve({middle, members.end()}, layer, true);
  }

  Session::PackResult run_members(const Members& members, const std::string& layer) {
    std::vector<const Program*> programs;
    for (const size_t member : members) {
      programs.push_back(programs_[member]);
    }
    return session_.run_pack(programs, layer, route_);
  }

  Session& session_;
  Session::Route route_;
  std::string layer_;
  std::string screen_;
  std::string quick_screen_;
  std::span<const Program* const> programs_;
  std::vector<Outcome> outcomes_;
};

}  // namespace

std::vector<Outcome> run_packed(Session& session, const std::string& layer,
                                std::span<const Program* const> programs, Session::Route route) {
  if (session.profile(layer).pack > 1) {
    return Packer(session, layer, programs, route).run();
  }
  std::vector<Outcome> outcomes(programs.size());
  std::ranges::transform(programs, outcomes.begin(),
                         [&](const Program* program) { return session.run(*program, layer); });
  return outcomes;
}

}  // namespace viewsmith::pytorch
