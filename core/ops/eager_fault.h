#pragma once

#include "core/errors.h"

namespace viewsmith {

// A call that PyTorch runs wrongly without raising, such as by reaching outside its tensors or
// making one that cannot exist. The reference calls the program undefined; to other executors it is
// one more error.
class EagerFault : public EagerError {
 public:
  using EagerError::EagerError;
};

}  // namespace viewsmith
