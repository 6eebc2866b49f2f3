/* gengc::allocator. Include <gengc/gc.hpp>.
 *
 * Each block of storage is an object with one use, which only `deallocate` drops. The collector has to see
 * who holds it, so the allocator uses an arena, which uses the first of its blocks, and each block the next:
 *
 *   container [allocator] ──► arena ──► block ──► block
 *
 * A block joins the arena when the first element that needs a destructor is constructed in it. Before that it
 * is not safe to say whose it is: std::deque allocates for one container with the allocator of another. A
 * block in no arena is a root, as is all in it. */
#ifndef GENGC_CPP_ALLOCATOR_HPP
#define GENGC_CPP_ALLOCATOR_HPP

#include "use.hpp"

namespace gengc {
namespace detail {

class arena {
  public:
    /* They start a block. */
    struct links {
        part_use next;
        part_use *before;
        arena *home;
        gc_control *control;
        std::size_t size; /* of the block */
    };

    arena() = default;
    arena(const arena &) = delete;
    arena &operator=(const arena &) = delete;
    ~arena() {
        while (gc_control *const block = first_.get()) {
            leave(block);
        }
    }

    static links &links_of(gc_control *block) noexcept {
        return *static_cast<links *>(gengc_object_of(block));
    }
    /* Whether it has never been in an arena. */
    static bool is_fresh(const gc_control *block) noexcept {
        return (gengc_word_of(block) & GENGC_HAS_USES) == 0;
    }

    bool has_recent(const void *element) const noexcept {
        return reinterpret_cast<std::uintptr_t>(element) - recent_.load(std::memory_order_relaxed) <
               recent_size_.load(std::memory_order_relaxed);
    }
    /* Does nothing unless the block is one of its own. */
    void note_recent(gc_control *block) noexcept {
        if (links_of(block).home == this) {
            recent_.store(reinterpret_cast<std::uintptr_t>(gengc_object_of(block)),
                          std::memory_order_relaxed);
            recent_size_.store(links_of(block).size, std::memory_order_relaxed);
        }
    }

    /* The block is in no arena. */
    void admit(gc_control *block) noexcept {
        const spin_lock::guard held(lock_);
        links &added = links_of(block);
        gengc_use_moves(block);
        put(added.next, first_.take());
        put(first_, block);
        added.home = this;
        if (GENGC_IS_ALONE) {
            block->word |= GENGC_HAS_USES;
        } else {
            __atomic_fetch_or(&block->word, GENGC_HAS_USES, __ATOMIC_RELEASE);
        }
    }
    /* The caller gets the block's use. */
    static void leave(gc_control *block) noexcept {
        links &removed = links_of(block);
        if (arena *const home = std::exchange(removed.home, nullptr)) {
            const spin_lock::guard held(home->lock_);
            home->recent_size_.store(0, std::memory_order_relaxed);
            removed.before->take();
            put(*removed.before, removed.next.take());
        }
    }

  private:
    static void put(part_use &empty, gc_control *block) noexcept {
        if (block != nullptr) {
            empty.replace(block);
            links_of(block).before = &empty;
        }
    }

    part_use first_;
    /* The block that was last constructed in. Allocators that share the arena may be on several threads. */
    std::atomic<std::uintptr_t> recent_{0};
    std::atomic<std::size_t> recent_size_{0};
    spin_lock lock_;
};

/* An allocator of any type. */
class arena_holder {
  public:
    /* While it lasts, this thread takes the allocator to equal all others, so that a container accepts their
     * nodes. Its maker sees to their blocks. */
    class accepting {
      public:
        explicit accepting(const arena_holder &taker) noexcept
            : taker_(taker.arena_.get()), outer_(std::exchange(innermost(), this)) {
        }
        accepting(const accepting &) = delete;
        accepting &operator=(const accepting &) = delete;
        ~accepting() {
            innermost() = outer_;
        }

        static bool includes(const gc_control *arena) noexcept {
            return innermost() != nullptr && innermost()->taker_ == arena;
        }

      private:
        static const accepting *&innermost() noexcept {
            static thread_local const accepting *latest = nullptr;
            return latest;
        }

        const gc_control *taker_;
        const accepting *outer_;
    };

    /* Takes the block of this element out of its arena. */
    static void disown(const void *element) noexcept {
        if (gc_control *const block = gc_use_storage(element)) {
            arena::leave(block);
        }
    }
    /* Moves it to this allocator's. */
    void claim(const void *element) const noexcept {
        gc_control *const block = gc_use_storage(element);
        if (block != nullptr && !arena::is_fresh(block)) {
            arena::leave(block);
            admit(block);
        }
    }
    /* libstdc++ before 14 never destroys the allocator in a node handle that it has emptied. */
    template <class Handle> void drop_copy_in(Handle &emptied) const noexcept {
        auto *const words = static_cast<gc_use *>(static_cast<void *>(&emptied));
        gc_control *const own = arena_.get();
        for (gc_use *word = words; own != nullptr && word < words + sizeof(Handle) / sizeof *word; word++) {
            if (__atomic_load_n(&word->bits, __ATOMIC_RELAXED) == part_use::bits_for(word, own)) {
                __atomic_store_n(&word->bits, 0, __ATOMIC_RELEASE);
                drop(own);
            }
        }
    }

    friend bool operator==(const arena_holder &left, const arena_holder &right) noexcept {
        const gc_control *const first = left.arena_.get();
        const gc_control *const second = right.arena_.get();
        return first == second || accepting::includes(first) || accepting::includes(second);
    }
    friend bool operator!=(const arena_holder &left, const arena_holder &right) noexcept {
        return !(left == right);
    }

  protected:
    constexpr arena_holder() noexcept = default;
    /* A container may fill a block through a copy and then keep it, so the two need their arena now. */
    arena_holder(const arena_holder &other, bool needs_arena) noexcept
        : arena_(share(needs_arena ? other.ensure() : other.arena_.get())) {
    }
    /* The container that is moved from has no elements left, and must not keep those of the other alive. */
    arena_holder(arena_holder &&other) noexcept : arena_(other.arena_.take()) {
    }
    /* NOLINTNEXTLINE(cert-oop54-cpp): the copy comes before the drop. */
    arena_holder &operator=(const arena_holder &other) noexcept {
        arena_.replace(share(other.arena_.get()));
        return *this;
    }
    /* Containers with equal allocators may have swapped their blocks. */
    arena_holder &operator=(arena_holder &&other) noexcept {
        if (arena_.get() != other.arena_.get()) {
            arena_.replace(other.arena_.take());
        }
        return *this;
    }
    ~arena_holder() = default;

    void swap(arena_holder &other) noexcept {
        part_use between(other.arena_.take());
        other.arena_.replace(arena_.take());
        arena_.replace(between.take());
    }

    void note_element(const void *element) const noexcept {
        const gc_control *const own = arena_.get();
        if (own == nullptr || !arena_in(own).has_recent(element)) {
            note_block(gc_use_storage(element));
        }
    }

  private:
    static arena &arena_in(const gc_control *control) noexcept {
        return *static_cast<arena *>(gengc_object_of(control));
    }

    /* A container may copy its allocator as it ends, on a thread that may not count. Freeing needs no arena.
     */
    static gc_control *share(gc_control *arena) noexcept {
        return arena != nullptr && (gengc_counts_plainly(gengc_word_of(arena)) || gc_use_may_count(arena))
                   ? counted_again(arena)
                   : nullptr;
    }
    /* Null without memory. */
    gc_control *ensure() const noexcept {
        if (arena_.get() == nullptr) {
            if (gc_control *const made = gc_use_new(sizeof(arena), &class_of<arena, true>)) {
                ::new (gengc_object_of(made)) arena;
                arena_.fill(made);
            }
        }
        return arena_.get();
    }
    void admit(gc_control *block) const noexcept {
        if (const gc_control *const own = ensure()) {
            arena_in(own).admit(block);
        }
    }
    void note_block(gc_control *block) const noexcept {
        if (block != nullptr && arena::is_fresh(block)) {
            admit(block);
        }
        if (const gc_control *const own = block != nullptr ? arena_.get() : nullptr) {
            arena_in(own).note_recent(block);
        }
    }

    mutable part_use arena_;
};

} // namespace detail

template <class T> class allocator : public detail::arena_holder {
  public:
    using value_type = T;
    using propagate_on_container_move_assignment = std::true_type;
    using propagate_on_container_swap = std::true_type;
    using is_always_equal = std::false_type;

    constexpr allocator() noexcept = default;
    allocator(const allocator &other) noexcept : arena_holder(other, !std::is_trivially_destructible_v<T>) {
    }
    template <class U>
    allocator(const allocator<U> &other) noexcept
        : arena_holder(other, !std::is_trivially_destructible_v<T> || !std::is_trivially_destructible_v<U>) {
    }
    allocator(allocator &&) noexcept = default;
    allocator &operator=(const allocator &) noexcept = default;
    allocator &operator=(allocator &&) noexcept = default;
    ~allocator() = default;

    allocator select_on_container_copy_construction() const noexcept {
        return {};
    }
    friend void swap(allocator &left, allocator &right) noexcept {
        left.arena_holder::swap(right);
    }

    static constexpr std::size_t max_size() noexcept {
        return detail::object_size_max / sizeof(T);
    }
    [[nodiscard]] T *allocate(std::size_t count) {
        static gc_class storage = {nullptr, detail::name_of<allocator>.data(), alignof(T), false, true, 0};
        if (count > max_size()) {
            detail::fail<std::bad_array_new_length>();
        }
        const std::size_t size = offset() + count * sizeof(T);
        gc_control *const block = detail::new_control(size, storage);
        void *const start = ::new (gengc_object_of(block)) links{{}, nullptr, nullptr, block, size};
        return static_cast<T *>(static_cast<void *>(static_cast<char *>(start) + offset()));
    }
    void deallocate(T *elements, std::size_t) noexcept {
        void *const start = static_cast<char *>(gengc_unconst(elements)) - offset();
        gc_control *const block = static_cast<links *>(start)->control;
        detail::arena::leave(block);
        gengc_use_drop(block);
    }

    template <class U, class... Arguments,
              class = decltype(::new (std::declval<void *>()) U(std::declval<Arguments>()...))>
    void construct(U *place,
                   Arguments &&...arguments) noexcept(std::is_nothrow_constructible_v<U, Arguments...>) {
        if constexpr (!std::is_trivially_destructible_v<U>) {
            note_element(gengc_unconst(place));
        }
        ::new (gengc_unconst(place)) U(std::forward<Arguments>(arguments)...);
    }

  private:
    using links = detail::arena::links;

    /* It is a function so that T may be incomplete where a container is declared. */
    static constexpr std::size_t offset() noexcept {
        return detail::offset_after<links, T>();
    }
};

} // namespace gengc

#endif
