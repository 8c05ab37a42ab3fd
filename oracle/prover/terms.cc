#include "oracle/prover/terms.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/errors.h"

namespace viewsmith::prover {
namespace {

using Kind = Term::Kind;

constexpr size_t kFirstBuckets = 512;
constexpr uint8_t kAllButBoolean = Term::kMayBeUnwritten | Term::kComputed | Term::kUnevaluable;

uint64_t hash_of(const Term& term) {
  uint64_t hash = 0;
  for (const uint64_t word : std::bit_cast<std::array<uint64_t, 3>>(term)) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15;
    hash ^= hash >> 32;
  }
  return hash;
}

Term blank(Kind kind, int64_t width, int traits = 0) {
  return {
      .kind = kind, .width = static_cast<uint8_t>(width), .traits = static_cast<uint8_t>(traits)};
}

void set_number(Term& term, uint64_t number) {
  term.words[2] = static_cast<uint32_t>(number);
  term.words[3] = static_cast<uint32_t>(number >> 32);
}

}  // namespace

DType Term::operand_type(size_t i) const {
  if (kind == Kind::Cast) {
    return from;
  }
  return ((wide_operands >> i) & 1) != 0 ? reference::wide_type(dtype) : dtype;
}

Terms::Terms(const Arguments& arguments) : arguments_(arguments), buckets_(kFirstBuckets) {
  terms_.reserve(kFirstBuckets / 2);
}

TermId Terms::unwritten(int64_t width) {
  return intern(
      blank(Kind::Unwritten, width, Term::kMayBeUnwritten | (width == 1 ? Term::kBoolean : 0)));
}

TermId Terms::constant(uint64_t bits, int64_t width) {
  return add_numbered(blank(Kind::Constant, width, width == 1 && bits <= 1 ? Term::kBoolean : 0),
                      bits);
}

TermId Terms::input(int32_t storage, int64_t byte, int64_t width) {
  const Arguments::Storage& given = arguments_.storages[storage];
  Term term = blank(Kind::Input, width,
                    (width == 1 && given.holds_bool(byte) ? Term::kBoolean : 0) |
                        (given.integers ? 0 : Term::kComputed));
  term.words[0] = static_cast<uint32_t>(storage);
  return add_numbered(term, static_cast<uint64_t>(byte));
}

TermId Terms::half(TermId whole, bool high) {
  const Term term = (*this)[whole];
  const int64_t width = term.width / 2;
  switch (term.kind) {
    case Kind::Unwritten:
      return unwritten(width);
    case Kind::Constant:
      return constant((term.number() >> (high ? 8 * width : 0)) % (uint64_t{1} << (8 * width)),
                      width);
    case Kind::Input:
      return input(term.storage(), static_cast<int64_t>(term.number()) + (high ? width : 0), width);
    case Kind::Join:
      return term.child(high ? 1 : 0);
    default:
      Term part = blank(Kind::Half, width);
      set_number(part, high ? 1 : 0);
      return add(part, {&whole, 1}, kAllButBoolean);
  }
}

TermId Terms::join(TermId low, TermId high) {
  const Term a = (*this)[low];
  const Term b = (*this)[high];
  const int64_t width = 2 * a.width;
  if (a.kind == b.kind) {
    if (a.kind == Kind::Unwritten) {
      return unwritten(width);
    }
    if (a.kind == Kind::Constant) {
      return constant(a.number() | (b.number() << (8 * a.width)), width);
    }
    if (a.kind == Kind::Input && a.storage() == b.storage() && b.number() == a.number() + a.width) {
      return input(a.storage(), static_cast<int64_t>(a.number()), width);
    }
    if (a.kind == Kind::Half && a.child(0) == b.child(0) && a.number() == 0 && b.number() == 1) {
      return a.child(0);
    }
  }
  return add(blank(Kind::Join, width), std::array{low, high}, kAllButBoolean);
}

TermId Terms::as_bool(TermId byte) {
  const Term term = (*this)[byte];
  if (term.has(Term::kBoolean)) {
    return byte;
  }
  return term.kind == Kind::Constant
             ? unwritten(1)
             : add(blank(Kind::AsBool, 1, Term::kBoolean | Term::kMayBeUnwritten | Term::kComputed),
                   {&byte, 1}, kAllButBoolean);
}

TermId Terms::symbol(std::string_view name) {
  const auto [found, is_new] = name_numbers_.try_emplace(std::string(name), names_.size());
  if (is_new) {
    names_.emplace_back(name);
  }
  return add_numbered(blank(Kind::Symbol, 0), found->second);
}

TermId Terms::list(TermId head, std::span<const TermId> items) {
  while (!items.empty()) {
    const size_t count = std::min<size_t>(items.size(), 3);
    std::array<TermId, 4> children{head};
    std::copy_n(items.begin(), count, children.begin() + 1);
    head = add(blank(Kind::List, 0), {children.data(), count + 1}, kAllButBoolean);
    items = items.subspan(count);
  }
  return head;
}

TermId Terms::result(TermId call, int64_t index, DType dtype) {
  Term term =
      blank(Kind::Result, item_size(dtype),
            Term::kComputed | Term::kUnevaluable | (dtype == DType::Bool ? Term::kBoolean : 0));
  term.dtype = dtype;
  set_number(term, static_cast<uint64_t>(index));
  return add(term, {&call, 1}, kAllButBoolean);
}

TermId Terms::add(Term term, std::span<const TermId> children, uint8_t inherited) {
  for (const TermId child : children) {
    term.words[term.arity++] = static_cast<uint32_t>(child);
    term.traits |= (*this)[child].traits & inherited;
  }
  return intern(term);
}

const std::string& Terms::name_of(TermId list) const {
  Term term = (*this)[list];
  while (term.kind == Kind::List) {
    term = (*this)[term.child(0)];
  }
  return names_[term.number()];
}

std::vector<TermId> Terms::items_of(TermId list) const {
  std::vector<TermId> items;
  for (Term term = (*this)[list]; term.kind == Kind::List; term = (*this)[term.child(0)]) {
    for (size_t i = term.arity - 1; i > 0; --i) {
      items.push_back(term.child(i));
    }
  }
  std::ranges::reverse(items);
  return items;
}

TermId Terms::add_numbered(Term term, uint64_t number) {
  set_number(term, number);
  return intern(term);
}

TermId Terms::intern(const Term& term) {
  uint32_t& bucket = buckets_[find_bucket(term)];
  if (bucket != 0) {
    return TermId{bucket - 1};
  }
  if (size() == std::numeric_limits<int32_t>::max()) {
    fail<LimitError>("the proof needs more than {} terms", size());
  }
  terms_.push_back(term);
  bucket = static_cast<uint32_t>(terms_.size());
  if (2 * terms_.size() > buckets_.size()) {
    buckets_.assign(2 * buckets_.size(), 0);
    for (size_t i = 0; i < terms_.size(); ++i) {
      buckets_[find_bucket(terms_[i])] = static_cast<uint32_t>(i + 1);
    }
  }
  return TermId{static_cast<uint32_t>(terms_.size() - 1)};
}

size_t Terms::find_bucket(const Term& term) const {
  const size_t mask = buckets_.size() - 1;
  size_t at = hash_of(term) & mask;
  while (buckets_[at] != 0 && terms_[buckets_[at] - 1] != term) {
    at = (at + 1) & mask;
  }
  return at;
}

}  // namespace viewsmith::prover
