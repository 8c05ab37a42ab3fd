#include "kernels/cpu/cpu.h"

#include <algorithm>
#include <variant>

#include "kernels/cpu/element_rows.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/threads.h"
#include "kernels/plans.h"

namespace viewsmith::kernels::cpu {

void run(const steps::Compute& step, std::span<const Buffer> tensors) {
  const Strided out(tensors[step.destination]);
  if (has_work(step, out)) {
    std::visit([&](const auto& loop) { run_loop(loop, out, Tensors(tensors)); }, step.loop);
  }
}

void combine_rows(Element element, DType dtype, std::byte* self, const std::byte* other,
                  int64_t count) {
  const ElementRows rows =
      is_scaled(element) ? find_unscaled_rows(element, dtype) : find_element_rows(element, dtype);
  const int64_t step = item_size(dtype);
  rows.plain({self, step}, {{{self, step}, {other, step}}}, count);
}

void copy_bytes(std::byte* to, const std::byte* from, int64_t bytes) {
  // A word costs about as much as an element of other loops.
  constexpr int64_t kWord = sizeof(uint64_t);
  in_parallel(divide_up(bytes, kWord), 1, [=](Range words) {
    std::copy(from + (words.begin * kWord), from + std::min(words.end * kWord, bytes),
              to + (words.begin * kWord));
  });
}

}  // namespace viewsmith::kernels::cpu
