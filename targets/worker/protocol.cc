#include "targets/worker/protocol.h"

#include <array>
#include <charconv>
#include <limits>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "core/errors.h"
#include "core/limits.h"
#include "targets/worker/profile_reader.h"

namespace viewsmith {
namespace {

using Json = nlohmann::json;

constexpr size_t kQuotedBytes = 200;

const Json& field(const Json& object, const char* name) {
  if (!object.contains(name)) {
    fail<TargetError>("\"{}\" is missing", name);
  }
  return object[name];
}

const Json& list_field(const Json& object, const char* name) {
  const Json& value = field(object, name);
  if (!value.is_array()) {
    fail<TargetError>("\"{}\" is not a list", name);
  }
  return value;
}

int64_t read_integer(const Json& value, const char* name) {
  if (!value.is_number_integer()) {
    fail<TargetError>("\"{}\" holds a {} where an integer belongs", name, value.type_name());
  }
  if (value.is_number_unsigned() && value.get<uint64_t>() > INT64_MAX) {
    fail<TargetError>("\"{}\" holds {}, which is too large", name, value.dump());
  }
  return value.get<int64_t>();
}

int64_t integer_field(const Json& object, const char* name) {
  return read_integer(field(object, name), name);
}

Dims dims_field(const Json& object, const char* name) {
  Dims dims;
  for (const Json& value : list_field(object, name)) {
    dims.push_back(read_integer(value, name));
  }
  return dims;
}

Layout read_layout(const Json& tensor, bool with_strides) {
  const std::string name = field(tensor, "dtype");
  const std::optional<DType> dtype = find_dtype(name);
  if (!dtype) {
    fail<TargetError>("\"{}\" is not a dtype that viewsmith knows", name);
  }
  const Dims size = dims_field(tensor, "size");
  if (!with_strides) {
    return contiguous_layout(*dtype, size);
  }
  Layout layout{*dtype, size, dims_field(tensor, "stride"), integer_field(tensor, "offset")};
  if (layout.size.size() != layout.stride.size()) {
    fail<TargetError>(R"("size" and "stride" differ in length)");
  }
  return layout;
}

Scalar read_value(const Json& value, DType dtype) {
  if (value.is_boolean()) {
    return value.get<bool>();
  }
  if (!is_float(dtype) || value.is_number_integer()) {
    return read_integer(value, "values");
  }
  if (value == "nan" || value == "-nan") {
    return std::numeric_limits<double>::quiet_NaN();
  }
  if (value == "inf" || value == "-inf") {
    return (value == "inf" ? 1 : -1) * std::numeric_limits<double>::infinity();
  }
  return value.get<double>();
}

Bytes read_elements(const Json& values, const Layout& layout) {
  int64_t count = 1;
  for (const int64_t size : layout.size) {
    count = size < 0 || count < 0 ? -1 : checked_mul(count, size);
  }
  if (count != static_cast<int64_t>(values.size())) {
    fail<TargetError>("{} values cannot fill size {}", values.size(), to_string(layout.size));
  }
  const auto width = static_cast<size_t>(item_size(layout.dtype));
  Bytes elements(values.size() * width);
  for (size_t i = 0; i < values.size(); ++i) {
    std::byte* element = &elements[i * width];
    encode_element(layout.dtype, read_value(values[i], layout.dtype), element);
    // Wrapping it into range could turn a wrong value into the right one.
    if (!is_float(layout.dtype) && values[i].is_number() &&
        values[i] != decode_element(layout.dtype, element).integer()) {
      fail<TargetError>("{} cannot hold the value {}", dtype_name(layout.dtype), values[i].dump());
    }
  }
  return elements;
}

Bytes read_hex(const std::string& hex) {
  Bytes bytes;
  bytes.reserve(hex.size() / 2);
  for (size_t i = 0; i < hex.size(); i += 2) {
    uint8_t byte = 0;
    const char* end = hex.data() + i + 2;
    if (i + 2 > hex.size() || std::from_chars(hex.data() + i, end, byte, 16).ptr != end) {
      fail<TargetError>("\"storages\" must hold two hex digits for each byte");
    }
    bytes.push_back(std::byte{byte});
  }
  return bytes;
}

Observation read_observation(const Json& record, const Profile* profile) {
  const Shown shown = profile != nullptr ? profile->shows : Shown{};
  Observation observation{.shown = shown};
  // A worker may give new storages any numbers; ours count up.
  std::unordered_map<int64_t, int32_t> numbers;
  const auto renumber = [&](int64_t theirs) {
    return numbers.try_emplace(theirs, static_cast<int32_t>(numbers.size())).first->second;
  };
  if (shown.storages) {
    for (const Json& hex : list_field(record, "storages")) {
      renumber(static_cast<int64_t>(observation.storages.size()));
      observation.storages.push_back(read_hex(hex.get<std::string>()));
    }
  }
  const auto read_tensors = [&](const char* name) {
    std::vector<ObservedTensor> tensors;
    for (const Json& tensor : list_field(record, name)) {
      Layout layout = read_layout(tensor, shown.strides);
      Bytes elements = read_elements(list_field(tensor, "values"), layout);
      const int32_t storage =
          renumber(shown.aliasing ? integer_field(tensor, "storage") : std::ssize(numbers));
      tensors.push_back({std::move(layout), storage, std::move(elements),
                         shown.gradients && tensor.value("requires_grad", false)});
    }
    return tensors;
  };
  if (shown.inputs) {
    observation.inputs = read_tensors("inputs");
  }
  observation.outputs = read_tensors("outputs");
  if (profile != nullptr ? shown.prints : record.contains("effects")) {
    for (const Json& line : list_field(record, "effects")) {
      observation.effects.push_back(line.get<std::string>());
    }
  }
  return observation;
}

Outcome::Kind read_status(const std::string& status) {
  if (status == "ok") {
    return Outcome::Kind::Finished;
  }
  if (status == "error" || status == "undefined" || status == "invalid") {
    return Outcome::Kind::Raised;
  }
  if (status == "unsupported") {
    return Outcome::Kind::Unsupported;
  }
  if (status == "crash") {
    return Outcome::Kind::Crashed;
  }
  fail<TargetError>("the status \"{}\" is not ok, error, unsupported, crash or trouble", status);
}

Offer read_offer(const Json& record) {
  Offer offer{.any = field(record, "any"), .stages = field(record, "stages")};
  for (const Json& each : list_field(record, "switches")) {
    offer.switches.push_back({.name = field(each, "name"),
                              .defect = field(each, "defect"),
                              .sentence = field(each, "sentence"),
                              .owner = field(each, "owner"),
                              .has_parts = field(each, "has_parts"),
                              .repairs = field(each, "repairs")});
  }
  return offer;
}

Pipeline read_pipeline(const Json& record, const Profile* profile) {
  const auto observed = [&](const Json& holder, const char* name) {
    return holder.contains(name) ? std::optional(read_observation(holder[name], profile))
                                 : std::nullopt;
  };
  Pipeline pipeline{.result = observed(record, "result")};
  for (const Json& each : list_field(record, "stages")) {
    pipeline.stages.push_back({.name = field(each, "name"),
                               .graph = field(each, "graph"),
                               .program = each.value("program", ""),
                               .eager = observed(each, "eager")});
  }
  return pipeline;
}

Json write_inquiry(const Inquiry& inquiry) {
  constexpr std::array kWants{"offer", "stages", "run"};
  constexpr std::array kParts{"", "input", "output", "storage"};
  const Mismatch& failure = inquiry.failure;
  const std::string part = kParts.at(static_cast<size_t>(failure.place.part));
  Json record{{"wants", kWants.at(static_cast<size_t>(inquiry.wants))},
              {"result", inquiry.needs_result},
              {"switches", inquiry.switches},
              {"failure",
               {{"kind", kind_name(failure.kind)},
                {"place", part.empty() ? part : text("{} {}", part, failure.place.index)},
                {"message", failure.actual},
                {"frame", failure.frame},
                {"passes", inquiry.passes}}}};
  if (inquiry.only) {
    record["only"] = *inquiry.only;
  }
  return record;
}

Answer read_answer(const Json& message, const Profile* profile) {
  Answer answer;
  answer.kind = read_status(field(message, "status").get<std::string>());
  if (message.contains("id")) {
    answer.id = integer_field(message, "id");
  }
  if (message.contains("blamed")) {
    answer.blamed = integer_field(message, "blamed");
  }
  answer.parts = message.value("parts", answer.parts);
  if (answer.kind != Outcome::Kind::Finished) {
    answer.message = field(message, "message");
    answer.exhausted = message.value("exhausted", false);
    if (answer.kind != Outcome::Kind::Unsupported) {
      answer.frame = message.value("frame", "");
      answer.traceback = message.value("traceback", "");
    }
    if (answer.kind == Outcome::Kind::Raised) {
      answer.malformed = message.value("malformed", false);
      answer.by_backend = message.value("by_backend", false);
    }
  } else if (message.contains("graph")) {
    answer.graph = field(message, "graph");
  } else if (message.contains("offer")) {
    answer.offer = read_offer(message["offer"]);
  } else if (message.contains("pipelines")) {
    for (const Json& pipeline : list_field(message, "pipelines")) {
      answer.pipelines.push_back(read_pipeline(pipeline, profile));
    }
  } else if (message.contains("spelling")) {
    answer.spelling = field(message, "spelling");
  } else if (message.contains("reproducer")) {
    answer.reproducer = field(message, "reproducer");
    answer.draft_report = field(message, "draft_report");
  } else if (!message.contains("calls")) {
    answer.calls.push_back({read_observation(message, profile)});
  } else {
    answer.handed_back = message.value("handed_back", false);
    for (const Json& call : list_field(message, "calls")) {
      std::vector<Observation>& observations = answer.calls.emplace_back();
      for (const Json& record : call) {
        observations.push_back(read_observation(record, profile));
      }
    }
  }
  return answer;
}

Hello read_hello(const Json& message) {
  const int64_t version = integer_field(message, "protocol");
  if (version < 1 || version > kProtocolVersion) {
    fail<TargetError>("it speaks protocol {}, and this viewsmith speaks 1 to {}", version,
                      kProtocolVersion);
  }
  Hello hello;
  hello.versions = message.value("versions", "");
  hello.warning = message.value("warning", "");
  hello.lifetime = message.value("lifetime", hello.lifetime);
  if (message.contains("skips")) {
    for (const Json& item : list_field(message, "skips")) {
      const std::string name = item;
      const std::optional<MismatchKind> kind = find_kind(name);
      if (!kind) {
        fail<TargetError>(R"("skips" holds "{}", which is no kind of mismatch)", name);
      }
      hello.skips.push_back(*kind);
    }
  }
  if (version > 1 && message.contains("layers") && !message.contains("profile")) {
    for (const auto& layer : message["layers"].items()) {
      hello.layers[layer.key()] = read_profile(layer.value());
    }
  } else if (version > 1) {
    hello.profile = read_profile(field(message, "profile"));
  }
  return hello;
}

template <class Read>
auto parse(std::string_view line, const char* what, Read read) {
  std::string trouble;
  try {
    const Json message = Json::parse(line);
    if (!message.contains("status") || message["status"] != "trouble") {
      return read(message);
    }
    trouble = field(message, "message");
  } catch (const std::exception& error) {
    fail<TargetError>("the worker's {} is not valid: {}\nit began: {}", what, error.what(),
                      line.substr(0, kQuotedBytes));
  }
  throw WorkerTrouble(trouble);
}

}  // namespace

Hello parse_hello(std::string_view line) {
  const Json notice = Json::parse(line, nullptr, false);
  const auto says = [&](const char* status) {
    return notice.contains("status") && notice["status"] == status;
  };
  if (says("crash")) {
    fail<TargetError>("it {}", parse_answer(line).message);
  }
  if (says("usage")) {
    throw InputError(parse(line, "greeting", [](const Json& message) {
      return field(message, "message").get<std::string>();
    }));
  }
  return parse(line, "greeting", read_hello);
}

Answer parse_answer(std::string_view line, const Profile* profile) {
  try {
    return parse(line, "answer",
                 [&](const Json& message) { return read_answer(message, profile); });
  } catch (const WorkerTrouble& trouble) {
    fail<TargetError>("the worker cannot go on: {}", trouble.what());
  }
}

Outcome take_outcome(Answer& answer, size_t program) {
  Outcome outcome{.kind = answer.kind,
                  .message = answer.message,
                  .frame = answer.frame,
                  .handed_back = answer.handed_back,
                  .by_backend = answer.by_backend,
                  .malformed = answer.malformed,
                  .traceback = answer.traceback};
  if (answer.kind == Outcome::Kind::Finished) {
    if (answer.calls.empty() || answer.calls[0].size() <= program) {
      fail<TargetError>("the worker's answer has no observation for program {}", program);
    }
    outcome.observation = std::move(answer.calls[0][program]);
  }
  return outcome;
}

std::string request_line(int64_t id, const Request& request) {
  Json message = Json::object();
  message["id"] = id;
  if (request.retire) {
    message["retire"] = true;
  } else if (request.layer.empty()) {
    message["program"] = request.programs.at(0);
  } else {
    message["layer"] = request.layer;
    message["programs"] = request.programs;
    message["graph"] = request.wants_graph;
    message["room"] = request.asks_for_room;
    message["shortcut"] = request.takes_shortcut;
  }
  if (request.inquiry) {
    message["inquiry"] = write_inquiry(*request.inquiry);
  }
  if (!request.evidence.empty()) {
    message["evidence"] = Json::parse(request.evidence);
  }
  std::string line = message.dump(-1, ' ', true, Json::error_handler_t::replace);
  if (!request.data.empty()) {
    line.insert(line.size() - 1, ",\"data\":" + request.data);  // it is large, and JSON already
  }
  return line + '\n';
}

}  // namespace viewsmith
