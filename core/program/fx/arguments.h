#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/program/fx/annotation.h"
#include "core/program/fx/dump.h"
#include "core/program/fx/statements.h"

namespace viewsmith::fx {

// Collects what a dump says of a graph's arguments: in `load_args`, in `__init__`, or else in
// annotations. The methods throw InputError.
class Arguments {
 public:
  Arguments(const syntax::Source& source, const Dump& dump) : source_(source), dump_(dump) {}

  void add_placeholders(std::span<const Placeholder> placeholders);

  // For a statement such as `weight = self.weight`.
  bool describes(const syntax::Assignment& attribute) const;
  void add_attribute(const std::string& name, const syntax::Assignment& attribute);

  const std::vector<Described>& all() const { return all_; }

 private:
  std::vector<Described> read_loads() const;
  Described read_loaded_tensor(const syntax::Expression& call) const;
  Described read_made_tensor(const Line& line) const;
  int64_t read_count(const syntax::Expression& number) const;
  Dims read_dims(const syntax::Expression& list) const;
  std::string read_dtype(const syntax::Expression* dtype) const;

  const syntax::Source& source_;
  const Dump& dump_;
  std::vector<Described> all_;
};

}  // namespace viewsmith::fx
