#include "reports/json.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "core/program/printer.h"
#include "oracle/elements.h"
#include "oracle/explain.h"
#include "reports/cause_keys.h"
#include "reports/proof_text.h"
#include "reports/verdict_text.h"

namespace viewsmith {
namespace {

using Record = nlohmann::ordered_json;

std::string as_text(const Record& record) {
  return record.dump(-1, ' ', true, Record::error_handler_t::replace);
}

std::string as_line(const Record& record) { return as_text(record) + "\n"; }

// Observations are written straight to text, since a tree would take 16 bytes for each element.
template <class Append>
void append_array(std::string& out, size_t count, Append append) {
  out += '[';
  for (size_t i = 0; i < count; ++i) {
    out += i > 0 ? ", " : "";
    append(i);
  }
  out += ']';
}

std::string number_json(const Scalar& value) {
  if (value.category() == Category::Bool) {
    return value.truth() ? "true" : "false";
  }
  if (std::isnan(value.real())) {
    return R"("nan")";
  }
  return std::isinf(value.real()) ? text(R"("{}")", value.real()) : to_string(value);
}

void append_tensors(std::string& out, const std::vector<ObservedTensor>& tensors,
                    const Shown& shown) {
  append_array(out, tensors.size(), [&](size_t i) {
    const ObservedTensor& tensor = tensors[i];
    const Layout& layout = tensor.layout;
    out +=
        text(R"({{"dtype": "{}", "size": {}, )", dtype_name(layout.dtype), to_string(layout.size));
    if (shown.strides) {
      out += text(R"("stride": {}, "offset": {}, )", to_string(layout.stride), layout.offset);
    }
    if (shown.aliasing) {
      out += text(R"("storage": {}, )", tensor.storage);
    }
    out += tensor.requires_grad ? R"("requires_grad": true, )" : "";
    out += R"("values": )";
    append_array(out, tensor.elements.size() / item_size(layout.dtype), [&](size_t position) {
      out += number_json(tensor.value(static_cast<int64_t>(position)));
    });
    out += '}';
  });
}

Record mismatch_records(const Program& program, const Verdict& verdict) {
  const std::vector<Mismatch> shown = mismatches_to_explain(verdict);
  const std::vector<std::string> explanations = explain_all(program, shown);
  Record records = Record::array();
  for (size_t i = 0; i < shown.size(); ++i) {
    Record record;
    record["kind"] = kind_name(shown[i].kind);
    record["expected"] = shown[i].expected;
    record["actual"] = shown[i].actual;
    if (!shown[i].frame.empty()) {
      record["frame"] = shown[i].frame;
    }
    record["explanation"] = explanations[i];
    records.push_back(std::move(record));
  }
  return records;
}

Record proof_record(const Proof& proof) {
  Record record;
  record["verdict"] = proof_name(proof.kind);
  record["notes"] = proof.notes;
  if (proof.kind == Proof::Kind::Proved) {
    record["fixed_inputs"] = proof.fixed_inputs;
    record["fixed_count"] = proof.fixed_a_count;
  } else if (proof.kind == Proof::Kind::Refuted) {
    record["kinds"] = kind_names(verdict_of(proof));
    record["mismatches"] = mismatch_records(proof.counterexample, verdict_of(proof));
    record["counterexample"] = print_program(proof.counterexample);
  }
  return record;
}

Record cause_record(const Cause& cause) {
  Record record = Record::object();
  for (const auto& [name, words] : kCauseKeys) {
    if (!(cause.*words).empty()) {
      record[name] = cause.*words;
    }
  }
  if (cause.confirmed) {
    record["confirmed"] = true;
  }
  return record;
}

}  // namespace

std::string observation_json(const Observation& observation) {
  if (observation.status != Status::Ok) {
    return failure_json(status_name(observation.status), observation.message);
  }
  std::string out = R"({"status": "ok")";
  if (observation.shown.inputs) {
    out += R"(, "inputs": )";
    append_tensors(out, observation.inputs, observation.shown);
  }
  out += R"(, "outputs": )";
  append_tensors(out, observation.outputs, observation.shown);
  if (observation.shown.storages) {
    out += R"(, "storages": )";
    append_array(out, observation.storages.size(), [&](size_t i) {
      out.append("\"").append(hex_digits(observation.storages[i])).append("\"");
    });
  }
  if (!observation.effects.empty()) {
    out += R"(, "effects": )";
    append_array(out, observation.effects.size(),
                 [&](size_t i) { out += as_text(observation.effects[i]); });
  }
  if (!observation.convention.empty()) {
    out += R"(, "convention": )" + as_text(observation.convention);
  }
  out += observation.inexact ? ", \"inexact\": true}\n" : "}\n";
  return out;
}

std::string failure_json(std::string_view status, std::string_view message) {
  Record record;
  record["status"] = status;
  record["message"] = message;
  return as_line(record);
}

std::string verdict_json(std::string_view file, const Program& program, const Verdict& verdict,
                         const Proof* proof, std::optional<std::string_view> known,
                         const Cause* cause) {
  Record record;
  record["file"] = file;
  record["verdict"] = verdict_name(verdict);
  record["kinds"] = kind_names(verdict);
  if (known) {
    record["known"] = *known;
  }
  if (!verdict.message.empty()) {
    record["message"] = verdict.message;
  }
  if (verdict.handed_back) {
    record["handed_back"] = true;
  }
  if (verdict.with_tolerance) {
    record["with_tolerance"] = true;
  }
  if (!verdict.mismatches.empty()) {
    record["mismatches"] = mismatch_records(program, verdict);
  }
  if (cause != nullptr) {
    record["cause"] = cause_record(*cause);
  }
  if (proof != nullptr) {
    record["proof"] = proof_record(*proof);
  }
  return as_line(record);
}

std::string proof_json(const Proof& proof) { return as_line(proof_record(proof)); }

}  // namespace viewsmith
