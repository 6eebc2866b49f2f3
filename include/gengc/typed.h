/* The macros for typed objects. <gengc/gc.h> includes this.
 *
 * GC_TYPE(type, fields...)                  declares which fields of a struct hold objects
 * GC_TYPE_WITH_TAIL(type, tail, fields...)  the same, for one that ends in a flexible array of pointers
 * gc_make(type)                             a zeroed, aligned type *, held by the current scope and labelled
 * gc_make_with_tail(type, count)            the same, with so many elements in the tail
 * gc_make_with_bytes(type, extra)           the same, for a type with no tail, followed by bytes of your own
 * gc_array(type, count)                     the same, for an array of pointers that are all declared
 * gc_make_in(owner, field, type)            gc_make, straight into owner->field and with no scope entry
 * gc_malloc_in(owner, field, size)          the same, for uninitialised bytes with no type
 *
 * Names that start with gengc_ or GENGC_ are their parts. */
#ifndef GENGC_TYPED_H
#define GENGC_TYPED_H

/* NOLINTBEGIN(bugprone-macro-parentheses): most arguments here are types or names */

/* ---- What a field is. GENGC_REQUIRE is 0, or else does not compile, with the name of the rule. */

#define GENGC_MEMBER(type, field) (GENGC_CAST(type *, GENGC_NULL)->field)

#ifdef __cplusplus
extern "C++" {
template <class gengc_type> struct gengc_points : std::is_pointer<gengc_type> {};
template <bool gengc_holds> struct gengc_rule {
    static_assert(gengc_holds, "a declared field is an aligned pointer, or an array of those; only a type "
                               "with a tail has a flexible member, which comes first");
    enum { zero = 0 };
};
}
#define GENGC_REQUIRE(rule, holds) GENGC_CAST(size_t, gengc_rule<(holds)>::zero)
#define GENGC_IS_POINTER(place) gengc_points<typename std::remove_reference<decltype(place)>::type>::value
#define GENGC_HOLDS_POINTERS(member)                                                                         \
    gengc_points<                                                                                            \
        typename std::remove_extent<typename std::remove_reference<decltype(member)>::type>::type>::value
#define GENGC_IS_ARRAY(member) std::is_array<typename std::remove_reference<decltype(member)>::type>::value
#define GENGC_CHECK_PLAIN(type) gengc_check_new(gengc_is_plain<type>())
#else
#define GENGC_REQUIRE(rule, holds) (0 * sizeof(struct { int rule : (holds) ? 1 : -1; }))
/* The comma turns an array into a pointer. */
#define GENGC_IS_ARRAY(member)                                                                               \
    (!__builtin_types_compatible_p(__typeof__(member), __typeof__(((void)0, member))))
#define GENGC_IS_POINTER(value)                                                                              \
    (__builtin_classify_type(value) == __builtin_classify_type((void *)0) && !GENGC_IS_ARRAY(value))
#define GENGC_HOLDS_POINTERS(member)                                                                         \
    GENGC_IS_POINTER(__builtin_choose_expr(GENGC_IS_ARRAY(member), member, (__typeof__(member) *)0)[0])
#define GENGC_CHECK_PLAIN(type) (void)0
#endif

#define GENGC_OFFSET(type, field)                                                                            \
    (offsetof(type, field) + GENGC_REQUIRE(a_declared_field_is_an_aligned_pointer_or_an_array_of_those,      \
                                           GENGC_HOLDS_POINTERS(GENGC_MEMBER(type, field)) &&                \
                                               offsetof(type, field) % sizeof(void *) == 0))

#define GENGC_DECLARE_FIELD(type, field)                                                                     \
    {#field, GENGC_OFFSET(type, field), sizeof(__typeof__(GENGC_MEMBER(type, field))) / __SIZEOF_POINTER__},

#define GENGC_DECLARE_TAIL(type, tail)                                                                       \
    {#tail,                                                                                                  \
     GENGC_OFFSET(type, tail) + GENGC_REQUIRE(the_tail_is_the_flexible_member,                               \
                                              GENGC_IS_ARRAY(GENGC_MEMBER(type, tail)) &&                    \
                                                  sizeof(type) - offsetof(type, tail) < __alignof__(type)),  \
     GC_TAIL},

/* ---- Going over a list of up to 256 fields, which ends with (). Each level takes the two halves of its
 * part, and skips the second if the list has ended. */

/* clang-format off */
#define GENGC_CALL(macro, ...) macro(__VA_ARGS__)
#define GENGC_FIRST(first, ...) first
#define GENGC_SECOND_(first, second, ...) second
#define GENGC_SECOND(...) GENGC_SECOND_(__VA_ARGS__)
#define GENGC_NOTHING(...)
#define GENGC_AT_END(...) ~, GENGC_NOTHING
#define GENGC_UNLESS_END(macro, first, ...) GENGC_SECOND(GENGC_AT_END first, macro, ~)
#define GENGC_GO_ON(macro, ...) GENGC_UNLESS_END(macro, __VA_ARGS__, ~)

#define GENGC_SKIP_1_(first, ...) __VA_ARGS__, ()
#define GENGC_SKIP_1(...) GENGC_SKIP_1_(__VA_ARGS__)
#define GENGC_SKIP_2(...) GENGC_SKIP_1(GENGC_SKIP_1(__VA_ARGS__))
#define GENGC_SKIP_4(...) GENGC_SKIP_2(GENGC_SKIP_2(__VA_ARGS__))
#define GENGC_SKIP_8(...) GENGC_SKIP_4(GENGC_SKIP_4(__VA_ARGS__))
#define GENGC_SKIP_16(...) GENGC_SKIP_8(GENGC_SKIP_8(__VA_ARGS__))
#define GENGC_SKIP_32(...) GENGC_SKIP_16(GENGC_SKIP_16(__VA_ARGS__))
#define GENGC_SKIP_64(...) GENGC_SKIP_32(GENGC_SKIP_32(__VA_ARGS__))
#define GENGC_SKIP_128(...) GENGC_SKIP_64(GENGC_SKIP_64(__VA_ARGS__))
#define GENGC_SKIP_256(...) GENGC_SKIP_128(GENGC_SKIP_128(__VA_ARGS__))

#define GENGC_EACH_1(type, ...) GENGC_CALL(GENGC_DECLARE_FIELD, type, GENGC_FIRST(__VA_ARGS__, ~))
#define GENGC_EACH_2(type, ...)                                                                              \
    GENGC_EACH_1(type, __VA_ARGS__)                                                                          \
    GENGC_GO_ON(GENGC_EACH_1, GENGC_SKIP_1(__VA_ARGS__))(type, GENGC_SKIP_1(__VA_ARGS__))
#define GENGC_EACH_4(type, ...) \
    GENGC_EACH_2(type, __VA_ARGS__) \
    GENGC_GO_ON(GENGC_EACH_2, GENGC_SKIP_2(__VA_ARGS__))(type, GENGC_SKIP_2(__VA_ARGS__))
#define GENGC_EACH_8(type, ...) \
    GENGC_EACH_4(type, __VA_ARGS__) \
    GENGC_GO_ON(GENGC_EACH_4, GENGC_SKIP_4(__VA_ARGS__))(type, GENGC_SKIP_4(__VA_ARGS__))
#define GENGC_EACH_16(type, ...) \
    GENGC_EACH_8(type, __VA_ARGS__) \
    GENGC_GO_ON(GENGC_EACH_8, GENGC_SKIP_8(__VA_ARGS__))(type, GENGC_SKIP_8(__VA_ARGS__))
#define GENGC_EACH_32(type, ...) \
    GENGC_EACH_16(type, __VA_ARGS__) \
    GENGC_GO_ON(GENGC_EACH_16, GENGC_SKIP_16(__VA_ARGS__))(type, GENGC_SKIP_16(__VA_ARGS__))
#define GENGC_EACH_64(type, ...) \
    GENGC_EACH_32(type, __VA_ARGS__) \
    GENGC_GO_ON(GENGC_EACH_32, GENGC_SKIP_32(__VA_ARGS__))(type, GENGC_SKIP_32(__VA_ARGS__))
#define GENGC_EACH_128(type, ...) \
    GENGC_EACH_64(type, __VA_ARGS__) \
    GENGC_GO_ON(GENGC_EACH_64, GENGC_SKIP_64(__VA_ARGS__))(type, GENGC_SKIP_64(__VA_ARGS__))
#define GENGC_EACH_256(type, ...) \
    GENGC_EACH_128(type, __VA_ARGS__) \
    GENGC_GO_ON(GENGC_EACH_128, GENGC_SKIP_128(__VA_ARGS__))(type, GENGC_SKIP_128(__VA_ARGS__))
#define GENGC_TOO_MANY(...) a_type_declares_at_most_256_fields_but_an_array_is_one,
#define GENGC_EACH(type, ...) \
    GENGC_GO_ON(GENGC_EACH_256, __VA_ARGS__)(type, __VA_ARGS__) \
    GENGC_GO_ON(GENGC_TOO_MANY, GENGC_SKIP_256(__VA_ARGS__))()

/* ---- Declaring a type. Each file has its own copy, which the library completes when it is first used. The
 * list of fields ends with a placeholder, because C has no empty array. */

#define GENGC_TYPE(type, has_tail, tail_offset, ...) \
    enum { gengc_has_tail_##type = (has_tail) }; \
    enum { gengc_tail_offset_##type = (tail_offset) }; \
    static const gc_field gengc_fields_##type[] __attribute__((unused)) = {__VA_ARGS__ {GENGC_NULL, 0, 0}}; \
    static gc_type gengc_type_##type __attribute__((unused)) = { \
        #type, sizeof(type), __alignof__(type), gengc_fields_##type, \
        sizeof gengc_fields_##type / sizeof(gc_field) - 1, 0}

#define GENGC_FIXED_TYPE(type, ...) GENGC_TYPE(type, 0, 0, GENGC_EACH(type, __VA_ARGS__))
#define GENGC_TYPE_WITH_TAIL(type, tail, ...) \
    GENGC_TYPE(type, 1, offsetof(type, tail), GENGC_DECLARE_TAIL(type, tail) GENGC_EACH(type, __VA_ARGS__))

#define GC_TYPE(...) GENGC_FIXED_TYPE(__VA_ARGS__, (), ())
#define GC_TYPE_WITH_TAIL(...) GENGC_TYPE_WITH_TAIL(__VA_ARGS__, (), ())
/* clang-format on */

/* ---- Making objects. The library is called from the macro itself, so that labels and profiles name the
 * program's line. */

#define GENGC_MAKE(type, size, plain_bytes, held_by, owner, field)                                           \
    (GENGC_CHECK_PLAIN(type),                                                                                \
     GENGC_TRY_NEW(__alignof__(type) > GENGC_GRANULE                                                         \
                       ? GENGC_NULL                                                                          \
                       : gengc_try_make(gengc_current(), &GENGC_JOIN(gengc_type_, type), size, plain_bytes,  \
                                        GENGC_JOIN(gengc_has_tail_, type),                                   \
                                        gengc_holder_of(held_by, owner, field))))

#define gc_make(type)                                                                                        \
    GENGC_CAST(type *, GENGC_OR(GENGC_MAKE(type, sizeof(type), 0, GENGC_SCOPE, GENGC_NULL, GENGC_NULL),      \
                                gc_make_typed(&GENGC_JOIN(gengc_type_, type), 0)))

#define GENGC_MAKE_WITH_TAIL(type, count, named)                                                             \
    __extension__({                                                                                          \
        const size_t named = (count);                                                                        \
        (void)GENGC_REQUIRE(the_type_was_declared_with_a_tail, GENGC_JOIN(gengc_has_tail_, type) != 0);      \
        GENGC_CAST(type *, GENGC_OR(GENGC_MAKE(type,                                                         \
                                               gengc_size_of(GENGC_JOIN(gengc_tail_offset_, type), named,    \
                                                             sizeof(void *)),                                \
                                               0, GENGC_SCOPE, GENGC_NULL, GENGC_NULL),                      \
                                    gc_make_typed(&GENGC_JOIN(gengc_type_, type), named)));                  \
    })
#define gc_make_with_tail(type, count) GENGC_MAKE_WITH_TAIL(type, count, GENGC_UNIQUE_NAME)

#define GENGC_MAKE_WITH_BYTES(type, extra, named)                                                            \
    __extension__({                                                                                          \
        const size_t named = (extra);                                                                        \
        (void)GENGC_REQUIRE(the_type_was_declared_with_no_tail, GENGC_JOIN(gengc_has_tail_, type) == 0);     \
        GENGC_CAST(                                                                                          \
            type *,                                                                                          \
            GENGC_OR(GENGC_MAKE(type, sizeof(type), named, GENGC_SCOPE, GENGC_NULL, GENGC_NULL),             \
                     gc_make_sized(&GENGC_JOIN(gengc_type_, type), gengc_size_of(sizeof(type), named, 1)))); \
    })
#define gc_make_with_bytes(type, extra) GENGC_MAKE_WITH_BYTES(type, extra, GENGC_UNIQUE_NAME)

#define GENGC_ARRAY(type, count, named)                                                                      \
    __extension__({                                                                                          \
        const size_t named = (count);                                                                        \
        (void)GENGC_REQUIRE(an_array_is_of_pointers,                                                         \
                            GENGC_IS_POINTER(*GENGC_CAST(__typeof__(type) *, GENGC_NULL)));                  \
        GENGC_CAST(__typeof__(type) *, GENGC_OR(GENGC_TRY_NEW(gengc_try_array(gengc_current(), named)),      \
                                                gc_array_labelled(named, #type "[]")));                      \
    })
#define gc_array(type, count) GENGC_ARRAY(type, count, GENGC_UNIQUE_NAME)

/* Declares `named`, which is the holder for one field. */
#define GENGC_FIELD_HOLDER(named, owner, field)                                                              \
    __typeof__(&*(owner)) const GENGC_JOIN(named, _owner) = (owner);                                         \
    const gengc_holder named =                                                                               \
        gengc_holder_of(GENGC_FIELD_OF_OWNER, GENGC_JOIN(named, _owner),                                     \
                        gengc_unconst(&GENGC_JOIN(named, _owner)->field +                                    \
                                      GENGC_REQUIRE(the_field_is_a_pointer,                                  \
                                                    GENGC_IS_POINTER(GENGC_JOIN(named, _owner)->field))))

/* Initialising the last variable checks the types as an assignment would. */
#define GENGC_MAKE_IN(owner_pointer, field_name, type, named)                                                \
    __extension__({                                                                                          \
        GENGC_FIELD_HOLDER(named, owner_pointer, field_name);                                                \
        __typeof__(GENGC_JOIN(named, _owner)->field_name) GENGC_JOIN(named, _check)                          \
            __attribute__((unused)) = GENGC_CAST(type *, GENGC_NULL);                                        \
        GENGC_CAST(                                                                                          \
            type *,                                                                                          \
            GENGC_OR(GENGC_MAKE(type, sizeof(type), 0, GENGC_FIELD_OF_OWNER, named.owner, named.field),      \
                     gc_make_typed_in(named.owner, named.field, &GENGC_JOIN(gengc_type_, type))));           \
    })
#define gc_make_in(owner, field, type) GENGC_MAKE_IN(owner, field, type, GENGC_UNIQUE_NAME)

#ifdef __cplusplus
#define GENGC_BYTES_FOR(field)                                                                               \
    typename std::remove_cv<                                                                                 \
        typename std::remove_pointer<typename std::remove_reference<decltype(field)>::type>::type>::type *
#else
#define GENGC_BYTES_FOR(field) void *
#endif

#define GENGC_MALLOC_IN(owner_pointer, field_name, size, named)                                              \
    __extension__({                                                                                          \
        const size_t GENGC_JOIN(named, _size) = (size);                                                      \
        GENGC_FIELD_HOLDER(named, owner_pointer, field_name);                                                \
        GENGC_CAST(                                                                                          \
            GENGC_BYTES_FOR(GENGC_JOIN(named, _owner)->field_name),                                          \
            GENGC_OR(GENGC_TRY_NEW(gengc_try_bytes(gengc_current(), GENGC_JOIN(named, _size), 0, named)),    \
                     gc_malloc_into(named.owner, named.field, GENGC_JOIN(named, _size))));                   \
    })
#define gc_malloc_in(owner, field, size) GENGC_MALLOC_IN(owner, field, size, GENGC_UNIQUE_NAME)

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
