#include "sampler/stacks/unwind_table.h"

#include <algorithm>
#include <span>

#include "sampler/system.h"

namespace perfgap::sampler {
namespace {

#if defined(__x86_64__)
constexpr uint64_t fp_register = 6, sp_register = 7, pc_register = 16;
#else
constexpr uint64_t fp_register = 29, sp_register = 31, pc_register = 30;
#endif

struct Cursor {
    uintptr_t at;

    template <typename Value>
    Value take() {
        at += sizeof(Value);
        return load<Value>(at - sizeof(Value));
    }

    int64_t leb(bool is_signed = false) {
        uint64_t value = 0;
        unsigned shift = 0;
        uint8_t byte = 0x80;
        for (; (byte & 0x80) != 0 && shift < 63; shift += 7) {
            byte = take<uint8_t>();
            value |= static_cast<uint64_t>(byte & 0x7f) << shift;
        }
        return static_cast<int64_t>(is_signed && (byte & 0x40) != 0 ? value | ~uint64_t{0} << shift : value);
    }

    void skip_block() {
        const int64_t size = leb();
        at += size;
    }
};

enum Operation : uint8_t {
    nop = 0x00,
    advance_loc1 = 0x02,
    advance_loc2 = 0x03,
    advance_loc4 = 0x04,
    offset_extended = 0x05,
    restore_extended = 0x06,
    undefined = 0x07,
    same_value = 0x08,
    in_register = 0x09,
    remember_state = 0x0a,
    restore_state = 0x0b,
    def_cfa = 0x0c,
    def_cfa_register = 0x0d,
    def_cfa_offset = 0x0e,
    def_cfa_expression = 0x0f,
    expression = 0x10,
    offset_extended_sf = 0x11,
    negate_ra_state = 0x2d,
    args_size = 0x2e,
    // These three hold their first operand in the low six bits.
    advance_loc = 0x40,
    offset = 0x80,
    restore = 0xc0,
};

// Follows the rules of a function from its start up to one instruction.
class Interpreter {
public:
    Interpreter(uintptr_t start, uintptr_t pc, int64_t code_unit, int64_t data_unit)
        : location_(start), pc_(pc), code_unit_(code_unit), data_unit_(data_unit) {}

    bool run(Cursor code, uintptr_t end) {
        while (code.at < end && location_ <= pc_) {
            if (!step(code)) return false;
        }
        return true;
    }

    std::optional<FrameRule> result() const { return state_.known ? std::optional(state_.rule) : std::nullopt; }

private:
    struct State {
        FrameRule rule;
        bool known = false;
    };

    void save_at(uint64_t reg, int64_t units) {
        if (reg == pc_register) state_.rule.pc_offset = static_cast<int32_t>(units * data_unit_);
        if (reg == fp_register) state_.rule.fp_offset = static_cast<int32_t>(units * data_unit_);
    }

    void base_on(uint64_t reg) {
        state_.rule.from_fp = reg == fp_register;
        state_.known = reg == fp_register || reg == sp_register;
    }

    // The one expression that is common describes the entries of the x86-64 procedure linkage table.
    void use_expression(Cursor& code) {
        constexpr uint8_t linkage_table_size = 11;
        state_.known = load<uint8_t>(code.at) == linkage_table_size;
        state_.rule.from_fp = false;
        state_.rule.frame_offset = pc_ % 16 >= 11 ? 16 : 8;
        code.skip_block();
    }

    bool step(Cursor& code) {
        const auto byte = code.take<uint8_t>();
        const uint8_t operation = byte >= advance_loc ? byte & 0xc0 : byte;
        const bool names_register = (operation >= offset_extended && operation <= in_register) ||
                                    operation == def_cfa || operation == def_cfa_register || operation == expression ||
                                    operation == offset_extended_sf;
        const uint64_t operand = names_register ? code.leb() : byte & 0x3f;
        switch (operation) {
            case advance_loc:
                location_ += operand * code_unit_;
                break;
            case advance_loc1:
                location_ += code.take<uint8_t>() * code_unit_;
                break;
            case advance_loc2:
                location_ += code.take<uint16_t>() * code_unit_;
                break;
            case advance_loc4:
                location_ += code.take<uint32_t>() * code_unit_;
                break;
            case offset:
            case offset_extended:
            case offset_extended_sf:
                save_at(operand, code.leb(operation == offset_extended_sf));
                break;
            case restore:
            case restore_extended:
            case same_value:
                save_at(operand, 0);
                break;
            case undefined:
                state_.rule.is_outermost |= operand == pc_register;
                break;
            case in_register:
            case args_size:
                code.leb();
                break;
            case remember_state:
                if (depth_ == remembered_.size()) return false;
                remembered_[depth_++] = state_;
                break;
            case restore_state:
                if (depth_ == 0) return false;
                state_ = remembered_[--depth_];
                break;
            case def_cfa:
                base_on(operand);
                [[fallthrough]];
            case def_cfa_offset:
                state_.rule.frame_offset = static_cast<int32_t>(code.leb());
                break;
            case def_cfa_register:
                base_on(operand);
                break;
            case def_cfa_expression:
                use_expression(code);
                break;
            case expression:
                code.skip_block();
                break;
            default:
                return operation == nop || operation == negate_ra_state;
        }
        return true;
    }

    uintptr_t location_, pc_;
    int64_t code_unit_, data_unit_;
    State state_;
    std::array<State, 4> remembered_;
    size_t depth_ = 0;
};

// The end of an entry, which starts with its length.
uintptr_t end_of(uintptr_t entry) { return entry + 4 + load<uint32_t>(entry); }

std::optional<FrameRule> rule_in_function(uintptr_t description, uintptr_t start, uintptr_t pc) {
    Cursor own{description + 4};
    const uintptr_t common = description + 4 - own.take<uint32_t>();
    // Compilers write the range as a relative 32-bit start and a length. Finding the right start there confirms it.
    if (description + 8 + own.take<int32_t>() != start || pc - start >= own.take<uint32_t>()) return std::nullopt;

    Cursor shared{common + 9};
    if (load<char>(shared.at) != 'z') return std::nullopt;
    shared.at += std::strlen(reinterpret_cast<const char*>(shared.at)) + 1;
    const int64_t code_unit = shared.leb();
    const int64_t data_unit = shared.leb(true);
    shared.leb();  // the register of the return address
    shared.skip_block();
    own.skip_block();

    Interpreter interpreter(start, pc, code_unit, data_unit);
    if (!interpreter.run(shared, end_of(common)) || !interpreter.run(own, end_of(description))) return std::nullopt;
    return interpreter.result();
}

}  // namespace

std::optional<FrameRule> find_frame_rule(uintptr_t index, uintptr_t pc) {
    // Version 1, with the encodings that all linkers use: a sorted table of 32-bit offsets from the index.
    constexpr uint32_t usual_header = 0x3b031b01;
    if (load<uint32_t>(index) != usual_header) return std::nullopt;
    struct Entry {
        int32_t start, description;
    };
    const std::span table(reinterpret_cast<const Entry*>(index + 12), load<uint32_t>(index + 8));
    const auto after = std::ranges::upper_bound(table, static_cast<intptr_t>(pc - index), {}, &Entry::start);
    if (after == table.begin()) return std::nullopt;
    return rule_in_function(index + std::prev(after)->description, index + std::prev(after)->start, pc);
}

}  // namespace perfgap::sampler
