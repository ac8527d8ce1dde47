#include "profile/formats/call_graph.h"

#include <algorithm>
#include <cstddef>

namespace perfgap::profile {
namespace {

class StackGuesser {
public:
    explicit StackGuesser(std::vector<GraphFunction> graph) : graph_(std::move(graph)), left_(graph_.size()) {
        std::vector<int64_t> times_on_stack(graph_.size());
        for (size_t i = 0; i < graph_.size(); ++i) {
            times_on_stack[i] += graph_[i].self;
            for (const auto& [caller, count] : graph_[i].callers) {
                times_on_stack[caller] += count;
                left_[i].roots -= count;
                left_[caller].callees.push_back(i);
            }
        }
        for (size_t i = 0; i < graph_.size(); ++i) {
            left_[i].samples = graph_[i].total - graph_[i].self;
            left_[i].repeats = times_on_stack[i] - graph_[i].total;
            left_[i].roots += times_on_stack[i];
        }
        double frames = 0, samples = 0;
        for (size_t i = 0; i < graph_.size(); ++i) {
            frames += static_cast<double>(times_on_stack[i]);
            samples += static_cast<double>(graph_[i].self);
        }
        mean_depth_ = frames / std::max(samples, 1.0);
        order_by_depth();
    }

    std::vector<GuessedStack> guess() {
        for (uint32_t i = 0; i < graph_.size(); ++i) {
            if (graph_[i].self > 0) stacks_.push_back({{i}, graph_[i].self});
        }
        for (size_t i = 0; i < stacks_.size(); ++i) climb(i);
        for (size_t i = 0; i < stacks_.size(); ++i) note_functions(i);
        for (const uint32_t function : outermost_first_) add_where_lacking(function);
        return std::move(stacks_);
    }

private:
    // What a function has yet to be given.
    struct Left {
        int64_t samples = 0, repeats = 0, roots = 0;
        size_t last_stack = SIZE_MAX;  // that it was seen on
        std::vector<uint32_t> callees;
        std::vector<size_t> stacks;
    };

    // The deepest caller comes first, or a stack would leave a cycle before it has been through it.
    void order_by_depth() {
        std::vector<size_t> place(graph_.size(), SIZE_MAX);
        const auto reach = [&](uint32_t function) {
            if (place[function] != SIZE_MAX) return;
            place[function] = outermost_first_.size();
            outermost_first_.push_back(function);
        };
        for (uint32_t i = 0; i < graph_.size(); ++i) {
            if (left_[i].roots > 0 || graph_[i].callers.empty()) reach(i);
        }
        for (size_t done = 0; done < outermost_first_.size();)
            std::ranges::for_each(left_[outermost_first_[done++]].callees, reach);
        for (uint32_t i = 0; i < graph_.size(); ++i) reach(i);
        for (GraphFunction& function : graph_)
            std::ranges::sort(function.callers, std::greater(), [&](const auto& call) { return place[call.caller]; });
    }

    // Leaves at most `count` samples to the stack, and the others to a copy. Returns how many it left.
    int64_t limit(size_t stack, int64_t count) {
        if (const int64_t rest = stacks_[stack].count - count; rest > 0) {
            stacks_[stack].count = count;
            stacks_.push_back({stacks_[stack].functions, rest});
        }
        return stacks_[stack].count;
    }

    int64_t& room_in(size_t stack, uint32_t function) {
        Left& left = left_[function];
        return left.last_stack == stack ? left.repeats : left.samples;
    }

    // A block has the name of its method, so in `a`, `each`, `a` a caller that is on the stack is the likeliest.
    // No call is followed twice, as more rounds of a recursion would change no function's counts.
    GraphFunction::Call* next_call(size_t stack) {
        const std::vector<uint32_t>& functions = stacks_[stack].functions;
        std::vector<uint32_t> taken;
        for (size_t i = 1; i < functions.size(); ++i) {
            if (functions[i - 1] == functions.back()) taken.push_back(functions[i]);
        }
        // Without this, the first stacks would wander through every cycle.
        const bool heads_for_root = static_cast<double>(functions.size()) > 2 * mean_depth_;
        GraphFunction::Call* best = nullptr;
        for (GraphFunction::Call& call : graph_[functions.back()].callers) {
            if (call.count <= 0 || room_in(stack, call.caller) <= 0) continue;
            if (left_[call.caller].last_stack != stack) {
                if (best == nullptr || heads_for_root) best = &call;
            } else if (!heads_for_root && std::ranges::find(taken, call.caller) == taken.end()) {
                return &call;
            }
        }
        return best;
    }

    void climb(size_t stack) {
        constexpr size_t deepest = 2048;
        for (const uint32_t function : stacks_[stack].functions) left_[function].last_stack = stack;
        while (stacks_[stack].functions.size() < deepest) {
            GraphFunction::Call* call = next_call(stack);
            if (call == nullptr) return;
            int64_t& room = room_in(stack, call->caller);
            const int64_t count = limit(stack, std::min(call->count, room));
            call->count -= count;
            room -= count;
            stacks_[stack].functions.push_back(call->caller);
            left_[call->caller].last_stack = stack;
        }
    }

    void note_functions(size_t stack) {
        for (const uint32_t function : stacks_[stack].functions) {
            std::vector<size_t>& stacks = left_[function].stacks;
            if (stacks.empty() || stacks.back() != stack) stacks.push_back(stack);
        }
    }

    // Wrong guesses within cycles leave some functions short of their totals. They go above a callee, or else below a
    // caller, or else at the root.
    void add_where_lacking(uint32_t function) {
        Left& left = left_[function];
        if (left.samples <= 0) return;
        holder_.resize(stacks_.size());
        for (const size_t stack : left.stacks) holder_[stack] = &left;
        const auto add_to = [&](size_t stack, uint32_t neighbour, size_t offset) {
            if (holder_[stack] == &left) return;
            const size_t stacks_before = stacks_.size();
            left.samples -= limit(stack, left.samples);
            if (stacks_.size() > stacks_before) note_functions(stacks_before);
            std::vector<uint32_t>& functions = stacks_[stack].functions;
            const size_t place = std::ranges::find(functions, neighbour) - functions.begin() + offset;
            functions.insert(functions.begin() + static_cast<std::ptrdiff_t>(std::max<size_t>(place, 1)), function);
            holder_[stack] = &left;
            left.stacks.push_back(stack);
        };
        const auto add_beside = [&](uint32_t neighbour, size_t offset) {
            for (size_t i = 0; left.samples > 0 && i < left_[neighbour].stacks.size(); ++i)
                add_to(left_[neighbour].stacks[i], neighbour, offset);
        };
        for (const uint32_t callee : left.callees) add_beside(callee, 1);
        for (const GraphFunction::Call& call : graph_[function].callers) add_beside(call.caller, 0);
        for (size_t stack = 0; left.samples > 0 && stack < stacks_.size(); ++stack) add_to(stack, function, 0);
    }

    std::vector<GraphFunction> graph_;
    std::vector<Left> left_;
    double mean_depth_ = 0;
    std::vector<uint32_t> outermost_first_;
    std::vector<GuessedStack> stacks_;
    std::vector<const Left*> holder_;  // by stack: the function being added, if the stack has it
};

}  // namespace

std::vector<GuessedStack> guess_stacks(std::vector<GraphFunction> graph) {
    return StackGuesser(std::move(graph)).guess();
}

}  // namespace perfgap::profile
