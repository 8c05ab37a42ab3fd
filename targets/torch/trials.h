#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "targets/target.h"
#include "targets/torch/session.h"

namespace viewsmith::pytorch {

// What earlier failures have taught about a layer's stages and switches.
struct Experience {
  std::set<std::string> hanging;   // each would cost a timeout again
  std::set<std::string> culprits;  // parts that were found guilty, and so are tried first
};

// Runs one failing program again, to see its stages or with switches off.
class Trials {
 public:
  Trials(Session& session, Target& layer, Experience& experience, const Program& program,
         const Mismatch& mismatch);

  // Asks which switches there are, now that these passes are known to have changed the graph.
  void ask_for_offer(std::vector<std::string> passes);
  const Offer& offer() const { return offer_; }

  // On the inputs of the call that failed. None if they cannot be had.
  std::vector<Pipeline> pipelines(bool needs_result);

  // The cause that a switch implies, if it cures the failure. `likely` is a defect that may name
  // one of the switch's parts, or is empty if no defect is expected.
  std::optional<Located> try_switch(size_t index, const std::string* likely = nullptr);

  // The cause that a repair implies, if with all of them this layer adds no failure at all.
  std::optional<Located> try_repairs();

  // Whether the failure is still there with that switch off.
  bool disproves(size_t index);

  // Trials run without caches, in a process that has moved on. If the failure is gone there with no
  // switch at all, any would seem to cure it.
  bool reproduces();

 private:
  enum class Effect : uint8_t { Cures, StillFails, Unknown };
  using Parts = std::vector<std::string>;

  const Session::SwitchedRun& run(const std::vector<size_t>& switches,
                                  const std::optional<Parts>& only = std::nullopt);
  Session::SwitchedRun run_now(const std::vector<size_t>& switches,
                               const std::optional<Parts>& only);
  Effect effect(const Session::SwitchedRun& run) const;
  bool is_refused(const Session::SwitchedRun& run) const;
  bool is_flawless(const Session::SwitchedRun& run);
  bool is_sole_culprit(size_t index, const Parts& parts, const std::string& part);
  std::optional<std::string> find_culprit(size_t index, const Parts& parts);

  Session& session_;
  Target& layer_;
  Experience& experience_;
  const Program& program_;
  const Observation expected_;
  Inquiry inquiry_;
  Offer offer_;
  Session::Route route_;
  bool has_failed_ = false;      // on that route, with or without switches
  bool has_reproduced_ = false;  // in a run in which no switch changed anything
  std::map<std::pair<std::vector<size_t>, std::optional<Parts>>, Session::SwitchedRun> runs_;
  std::optional<std::vector<Mismatch>> below_;
};

}  // namespace viewsmith::pytorch
