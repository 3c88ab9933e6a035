#pragma once

namespace rayfit {

/// One visitor of a variant, from a function for each of its types.
template <class... Functions>
struct Overloaded : Functions... {
  using Functions::operator()...;
};

template <class... Functions>
Overloaded(Functions...) -> Overloaded<Functions...>;

}  // namespace rayfit
