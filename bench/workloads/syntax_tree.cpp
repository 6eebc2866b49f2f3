/* A compiler's front end in C++. It parses generated text into a tree, whose children are in std::vector,
 * folds the constants into a second tree that shares what is unchanged, and evaluates that. Pointers are
 * passed by value, as such programs do. The trees of the last few files are kept. */
#include "pointers.hpp"

namespace {

enum { FILES = 150, FILES_KEPT = 16, DIFFERENT_TEXTS = 8, STATEMENTS = 400, DEPTH_MAX = 6 };

enum class kind { number, name, operation };

struct expression : managed_without_destructor {
    kind is = kind::number;
};

struct number : expression {
    uint64_t value = 0;
};

struct name : expression {
    std::string spelling; /* short enough to need no memory of its own */
};

struct operation : expression {
    char sign = '+';
    pointers<expression> operands;
};

// NOLINTBEGIN(misc-no-recursion,performance-unnecessary-value-param,performance-for-range-copy)
// NOLINTBEGIN(performance-unnecessary-copy-initialization)

void write_expression(std::string &text, dice &random, unsigned depth) {
    if (dice_below(&random, DEPTH_MAX) < depth) {
        const bool is_name = dice_below(&random, 2) == 0;
        text += (is_name ? "v" : "") + std::to_string(dice_below(&random, 1000));
        return;
    }
    const char sign = dice_below(&random, 2) == 0 ? '+' : '*';
    text += '(';
    for (uint32_t left = dice_between(&random, 2, 3); left > 0; left--) {
        write_expression(text, random, depth + 1);
        text += left > 1 ? sign : ')';
    }
}

pointer<expression> new_number(uint64_t value) {
    pointer<number> made = make<number>();
    made->value = value;
    return made;
}

pointer<operation> new_operation(char sign) {
    pointer<operation> made = make<operation>();
    made->is = kind::operation;
    made->sign = sign;
    return made;
}

class parser {
  public:
    explicit parser(const std::string &text) : next_(text.c_str()) {
    }

    /* Operands with the first of the signs between them, each of which may have the later signs. */
    pointer<expression> parse(const char *signs = ";+*") {
        if (*signs == '\0') {
            return parse_primary();
        }
        pointer<expression> first = parse(signs + 1);
        if (*next_ != *signs) {
            return first;
        }
        pointer<operation> chain = new_operation(*signs);
        chain->operands.push_back(first);
        while (*next_ == *signs) {
            next_++;
            const pointer<expression> operand = parse(signs + 1);
            chain->operands.push_back(operand);
        }
        return chain;
    }

  private:
    pointer<expression> parse_primary() {
        const char *const first = next_++;
        if (*first == '(') {
            pointer<expression> inner = parse();
            next_++;
            return inner;
        }
        auto value = static_cast<uint64_t>(*first - '0');
        for (; *next_ >= '0' && *next_ <= '9'; next_++) {
            value = value * 10 + static_cast<uint64_t>(*next_ - '0');
        }
        if (*first != 'v') {
            return new_number(value);
        }
        pointer<name> made = make<name>();
        made->is = kind::name;
        made->spelling.assign(first, next_);
        return made;
    }

    const char *next_;
};

uint64_t evaluate(pointer<expression> tree) {
    if (tree->is == kind::number) {
        return static_pointer_cast<number>(tree)->value;
    }
    if (tree->is == kind::name) {
        const pointer<name> variable = static_pointer_cast<name>(tree);
        return text_digest(variable->spelling.data(), variable->spelling.size());
    }
    const pointer<operation> chain = static_pointer_cast<operation>(tree);
    uint64_t result = chain->sign == '*' ? 1 : 0;
    for (pointer<expression> operand : chain->operands) {
        result = chain->sign == '*' ? result * evaluate(operand) : result + evaluate(operand);
    }
    return result;
}

pointer<expression> fold(pointer<expression> tree) {
    if (tree->is != kind::operation) {
        return tree;
    }
    const pointer<operation> chain = static_pointer_cast<operation>(tree);
    pointer<operation> folded = new_operation(chain->sign);
    bool is_constant = true;
    for (pointer<expression> operand : chain->operands) {
        const pointer<expression> simpler = fold(operand);
        is_constant &= simpler->is == kind::number;
        folded->operands.push_back(simpler);
    }
    if (is_constant) {
        return new_number(evaluate(folded));
    }
    return folded->operands == chain->operands ? tree : pointer<expression>(folded);
}

// NOLINTEND(performance-unnecessary-copy-initialization)
// NOLINTEND(misc-no-recursion,performance-unnecessary-value-param,performance-for-range-copy)

} // namespace

outcome workload_run(meter *run) {
    start();
    dice random{};
    std::vector<std::string> texts(DIFFERENT_TEXTS);
    for (std::string &text : texts) {
        for (int statement = 0; statement < STATEMENTS; statement++) {
            text += statement > 0 ? ";" : "";
            write_expression(text, random, 0);
        }
    }
    pointers<expression> kept(FILES_KEPT);
    outcome result{0, FILES_KEPT * texts[0].size() / 5};
    meter_skip(run);
    for (size_t file = 0; file < meter_scaled(run, FILES); file++) {
        const pointer<expression> parsed = parser(texts[file % texts.size()]).parse();
        kept[file % kept.size()] = fold(parsed);
        result.checksum = checksum_add(result.checksum, evaluate(kept[file % kept.size()]));
        meter_count_operation(run);
    }
    meter_stop(run);
    return result;
}
