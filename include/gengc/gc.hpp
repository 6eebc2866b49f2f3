/* gengc for C++17: a std::shared_ptr that also collects cycles. docs/cpp.md has the differences.
 *
 *   gengc::make, adopt                std::make_shared, and a std::shared_ptr of what `new` has made
 *   gengc::ptr, weak                  std::shared_ptr and std::weak_ptr
 *   gengc::root                       a ptr that keeps its object even from inside a cycle
 *   gengc::allocator, vector, map...  containers through which cycles are collected
 *   gengc::function, any              the same for captures and values
 *   gengc::scope                      GC_SCOPE, for code that also calls the C interface */
#ifndef GENGC_GC_HPP
#define GENGC_GC_HPP

#include "cpp/atomic.hpp"
#include "cpp/containers.hpp"
#include "cpp/function.hpp"
#include "cpp/make.hpp"

namespace gengc {

class scope {
  public:
    scope() noexcept : depth_(gc_scope_open()) {
    }
    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;
    /* It may run a finalizer, which may throw. */
    ~scope() noexcept(false) {
        gc_scope_close(depth_);
    }

  private:
    std::size_t depth_;
};

} // namespace gengc

#endif
