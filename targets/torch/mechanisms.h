#pragma once

#include "core/program/program.h"

namespace viewsmith::pytorch {

// What PyTorch's promises hang on in a program's calls, whichever branches are taken. PyTorch
// traces both, so these are read from the text, where Traits come from one run.
struct Mechanisms {
  bool prints = false;
  bool prints_in_callee = false;  // a branch, or a custom operator's body

  // auto_functionalized_v2 or with_effects, which only PyTorch's own passes are meant to call.
  bool calls_wrapper = false;

  // as_strided, resize_ or set_ in a callee, whose arguments a compiler may have moved.
  bool callee_sees_memory = false;

  // A foreach write or lift_fresh in a branch: the cases that Traits tell apart only in `forward`.
  bool branch_may_race = false;
  bool branch_lifts = false;

  // A call takes a tensor that descends from an argument, and writes or may return one that does
  // not. With subclass arguments, that is a plain tensor which would have to hold a subclass.
  bool mixes_into_plain_tensor = false;
};

Mechanisms find_mechanisms(const Program& program);

}  // namespace viewsmith::pytorch
