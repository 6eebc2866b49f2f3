/* gengc for C++17. It reads like std::shared_ptr, and collects cycles.
 *
 *   gengc::make<T>(arguments...)  constructs a T in the current heap
 *   gengc::ptr<T>                 a link when it lies in an object, and a root anywhere else
 *   gengc::weak<T>                holds nothing; lock() gives a ptr while the object lives
 *   gengc::vector<T>              a vector in the heap, so that cycles through it are collected
 *   gengc::scope                  GC_SCOPE, for code that also calls the C interface
 *
 * ~T runs some time after the object's death. It may destroy its members, but not follow them. */
#ifndef GENGC_GC_HPP
#define GENGC_GC_HPP

#include "cpp/make.hpp"
#include "cpp/ptr.hpp"
#include "cpp/vector.hpp"
#include "cpp/weak.hpp"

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
