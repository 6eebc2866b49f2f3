/* A language runtime: each operation has the Lisp of lisp.h sort a list, fold it through closures,
 * build a vector of it and recurse, and keeps the sorted list among the last thousand. */
#include "lisp.h"

enum { OPERATIONS = 2000, KEPT = 1000 };

static const char *const program[] = {
    "(define fib (lambda (n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2))))))",
    "(define fold (lambda (f sum all) (if all (fold f (f sum (car all)) (cdr all)) sum)))",
    "(define map (lambda (f all) (if all (cons (f (car all)) (map f (cdr all))) nil)))",
    "(define scaler (lambda (factor) (lambda (x) (* x factor))))",
    "(define randoms (lambda (n seed all) "
    "  (if (< n 1) all (randoms (- n 1) (% (+ (* seed 1103) 12345) 10007) (cons seed all)))))",
    "(define odds (lambda (all) (if all (cons (car all) (if (cdr all) (odds (cdr (cdr all))) nil)) nil)))",
    "(define merge (lambda (a b) (if a (if b (if (< (car a) (car b)) "
    "  (cons (car a) (merge (cdr a) b)) (cons (car b) (merge a (cdr b)))) a) b)))",
    "(define sort (lambda (all) (if (cdr all) (merge (sort (odds all)) (sort (odds (cdr all)))) all)))",
    "(define twice (lambda (all) (fold conj (fold conj (vector) all) all)))",
    "(define job (lambda (seed) ((lambda (sorted) "
    "  (cons (+ (+ (fib 10) (nth (twice sorted) 60)) "
    "    (fold (lambda (sum x) (% (+ (* sum 31) x) 1000003)) 0 (map (scaler 3) sorted))) sorted)) "
    "  (sort (randoms 40 seed nil)))))"};

#define ARITHMETIC(name, result)                                                                             \
    static value *name(const value *arguments) {                                                             \
        const int64_t left = arguments->first->number;                                                       \
        const int64_t right = arguments->rest->first->number;                                                \
        return result;                                                                                       \
    }

ARITHMETIC(add, number(left + right))
ARITHMETIC(subtract, number(left - right))
ARITHMETIC(multiply, number(right *left))
ARITHMETIC(modulo, number(left % right))
ARITHMETIC(is_less, left < right ? &truth : &nil)

static value *cons(const value *arguments) {
    return make(PAIR, arguments->first, arguments->rest->first);
}

static value *car(const value *arguments) {
    return arguments->first->first;
}

static value *cdr(const value *arguments) {
    return arguments->first->rest;
}

static vector *vector_new(size_t length) {
    vector *const made = PEER_NEW_FOR_COPY(vector, length);
    made->kind = VECTOR;
    made->length = length;
    return made;
}

static value *empty_vector(const value *arguments) {
    (void)arguments;
    return (value *)(void *)vector_new(0);
}

static value *conjoin(const value *arguments) {
    const vector *const before = (const void *)arguments->first;
    vector *const after = vector_new(before->length + 1);
    for (size_t i = 0; i < before->length; i++) {
        SET(after->items[i], before->items[i]);
    }
    SET(after->items[before->length], arguments->rest->first);
    return (value *)(void *)after;
}

static value *nth(const value *arguments) {
    return ((const vector *)(const void *)arguments->first)->items[arguments->rest->first->number];
}

static void load(meter *run) {
    operation_begin();
    quote_form = symbol("quote");
    if_form = symbol("if");
    lambda_form = symbol("lambda");
    define_form = symbol("define");
    define_builtin("+", add);
    define_builtin("-", subtract);
    define_builtin("*", multiply);
    define_builtin("%", modulo);
    define_builtin("<", is_less);
    define_builtin("cons", cons);
    define_builtin("car", car);
    define_builtin("cdr", cdr);
    define_builtin("vector", empty_vector);
    define_builtin("conj", conjoin);
    define_builtin("nth", nth);
    for (size_t i = 0; i < sizeof program / sizeof *program; i++) {
        evaluate(read_form(&(const char *){program[i]}), &nil);
    }
    operation_end(run);
}

outcome workload_run(meter *run) {
    peer_start();

    load(run);
    const size_t kept_count = meter_scaled(run, KEPT);
    value **const kept = peer_new_table(kept_count, PEER_ROOT);
    value *const job = symbol("job");
    outcome result = {.live_objects = 80 * kept_count};
    for (size_t left = meter_scaled(run, OPERATIONS); left > 0; left--) {
        operation_begin();
        value *const answer = evaluate(make(PAIR, job, make(PAIR, number((int64_t)left), &nil)), &nil);
        result.checksum = checksum_add(result.checksum, (uint64_t)answer->first->number);
        SET(kept[left % kept_count], answer->rest);
        operation_end(run);
    }
    meter_stop(run);
    return result;
}
