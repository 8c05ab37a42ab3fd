#include "reports/json.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "oracle/explain.h"
#include "reports/verdict_text.h"

namespace viewsmith {
namespace {

using Record = nlohmann::ordered_json;

std::string as_line(const Record& record) {
  return record.dump(-1, ' ', true, Record::error_handler_t::replace) + "\n";
}

Record number_record(const Scalar& value) {
  if (!value.is_float()) {
    return value.category() == Category::Bool ? Record(value.truth()) : Record(value.integer());
  }
  if (std::isnan(value.real())) {
    return "nan";
  }
  if (std::isinf(value.real())) {
    return value.real() > 0 ? "inf" : "-inf";
  }
  return value.real();
}

Record tensor_records(const std::vector<ObservedTensor>& tensors) {
  Record records = Record::array();
  for (const ObservedTensor& tensor : tensors) {
    const Layout& layout = tensor.layout;
    Record record;
    record["dtype"] = dtype_name(layout.dtype);
    record["size"] = Record::array_t(layout.size.begin(), layout.size.end());
    record["stride"] = Record::array_t(layout.stride.begin(), layout.stride.end());
    record["offset"] = layout.offset;
    record["storage"] = tensor.storage;
    Record& values = record["values"] = Record::array();
    const int64_t count = std::ssize(tensor.elements) / item_size(layout.dtype);
    for (int64_t position = 0; position < count; ++position) {
      values.push_back(number_record(tensor.value(position)));
    }
    records.push_back(std::move(record));
  }
  return records;
}

std::string hex_digits(const Bytes& bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string digits;
  digits.reserve(2 * bytes.size());
  for (const std::byte byte : bytes) {
    digits += kDigits[std::to_integer<size_t>(byte) / 16];
    digits += kDigits[std::to_integer<size_t>(byte) % 16];
  }
  return digits;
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
    record["explanation"] = explanations[i];
    records.push_back(std::move(record));
  }
  return records;
}

}  // namespace

std::string observation_json(const Observation& observation) {
  if (observation.status != Status::Ok) {
    return failure_json(status_name(observation.status), observation.message);
  }
  Record record;
  record["status"] = status_name(observation.status);
  record["inputs"] = tensor_records(observation.inputs);
  record["outputs"] = tensor_records(observation.outputs);
  Record& storages = record["storages"] = Record::array();
  for (const Bytes& storage : observation.storages) {
    storages.push_back(hex_digits(storage));
  }
  if (observation.inexact) {
    record["inexact"] = true;
  }
  return as_line(record);
}

std::string failure_json(std::string_view status, std::string_view message) {
  Record record;
  record["status"] = status;
  record["message"] = message;
  return as_line(record);
}

std::string verdict_json(std::string_view file, const Program& program, const Verdict& verdict) {
  Record record;
  record["file"] = file;
  record["verdict"] = verdict_name(verdict);
  record["kinds"] = kind_names(verdict);
  if (!verdict.message.empty()) {
    record["message"] = verdict.message;
  }
  if (verdict.with_tolerance) {
    record["with_tolerance"] = true;
  }
  if (!verdict.mismatches.empty()) {
    record["mismatches"] = mismatch_records(program, verdict);
  }
  return as_line(record);
}

}  // namespace viewsmith
