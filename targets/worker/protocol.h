#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "targets/target.h"
#include "targets/worker/inquiry.h"

// The messages of docs/workers.md. The parsers throw TargetError, saying what is wrong.
namespace viewsmith {

inline constexpr int kProtocolVersion = 2;  // the newest; each earlier one is still spoken

// A worker's own word that it cannot work here.
class WorkerTrouble : public TargetError {
 public:
  using TargetError::TargetError;
};

// A worker's first line.
struct Hello {
  std::string versions;
  std::string warning;
  int64_t lifetime = 500;           // requests before a restart; 0 for no limit
  std::vector<MismatchKind> skips;  // what the framework makes no promise about

  // From protocol 2 on.
  std::optional<Profile> profile;
  std::map<std::string, Profile> layers;  // of the plug-in worker: all that it runs, by name
};

struct Request {
  std::vector<std::string> programs;  // their text
  std::string data;                   // the one program as JSON, for an `exec:` worker

  // For the PyTorch worker. Any other takes exactly one program.
  std::string layer;
  bool retire = false;
  bool takes_shortcut = false;
  bool wants_graph = false;    // of its one program, in place of a run
  bool asks_for_room = false;  // whether the machine has what the programs can need
  std::string evidence;        // a JSON object: asks for a reproducer of its one program

  std::optional<Inquiry> inquiry;  // about its one program
};

struct Answer {
  std::optional<int64_t> id;
  Outcome::Kind kind = Outcome::Kind::Finished;
  std::string message;
  std::vector<std::vector<Observation>> calls;  // if Finished: by call, then by program
  std::optional<size_t> blamed;                 // the program that a traceback names
  std::string frame;                            // these five as in Outcome
  std::string traceback;
  bool by_backend = false;
  bool handed_back = false;
  bool malformed = false;
  bool exhausted = false;  // the failure looks like a lack of memory or disk
  std::string graph;       // if it was wanted: a program's text
  std::string spelling;    // if evidence was given: a text to try first, or else the next two
  std::string reproducer;
  std::string draft_report;

  // For each kind of inquiry.
  Offer offer;
  std::vector<Pipeline> pipelines;
  std::vector<std::vector<std::string>> parts;  // that each switch has turned off
};

// Throws InputError if the worker says that it was asked for something impossible.
Hello parse_hello(std::string_view line);
std::string request_line(int64_t id, const Request& request);

// Reads the parts of each observation that the profile shows. Without one, as in protocol 1, all.
Answer parse_answer(std::string_view line, const Profile* profile = nullptr);

// Moves out one program's first call. A failure is every program's outcome.
Outcome take_outcome(Answer& answer, size_t program);

}  // namespace viewsmith
