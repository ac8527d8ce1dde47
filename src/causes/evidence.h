#pragma once

#include <array>
#include <map>
#include <set>

#include "causes/cause.h"
#include "causes/waiting/ledgers.h"
#include "changes/comparison.h"
#include "profile/costs.h"

namespace perfgap::causes {

// What the shared tree leaves out of a method's frames. Each is a sum over one side's launches.
struct FrameFacts {
    struct OfSide {
        double on_stack = 0, inlined = 0;
        double compilations = 0;           // by the optimising compiler
        std::map<uint32_t, double> lines;  // with all that they call
    };
    std::array<OfSide, 2> sides;
    std::string file;  // in Ruby
};

// The kinds of memory of which it is known who made what is held.
inline constexpr std::array held_kinds{
    std::pair(Kind::heap, recording::Event::live), std::pair(Kind::direct, recording::Event::direct),
    std::pair(Kind::threads, recording::Event::threads), std::pair(Kind::classes, recording::Event::classes),
    std::pair(Kind::malloc, recording::Event::unfreed)};

// All that the profiles of two sides say, on one call tree. A's launches come first.
struct Evidence {
    profile::Costs costs;  // with the launches of the main event
    size_t launches_a = 0;
    bool is_one_launch = false;  // as in stats::Design
    double unseen_a = 0;         // CPU seconds for an operation that no cost stands for, summed over A's launches
    WaitingLedgers waiting;
    Launches bytes, exceptions;  // an entry's module is the class of its objects; empty unless all launches have them
    std::array<Launches, held_kinds.size()> held;  // likewise, if they were asked for
    std::array<double, 2> direct_bytes{};  // the most that direct buffers took, summed over each side's launches
    std::array<bool, 2> is_openj9{};
    std::map<NameId, FrameFacts> frames;  // of the program's own methods

    size_t launches(size_t side) const { return side == 0 ? launches_a : costs.launches.size() - launches_a; }
};

enum class HeldWanted { none, live, at_peak };

struct Reading {
    std::string_view event = profile::events::cpu;
    profile::Work work;
    bool is_a = true;
    double other_operations = work.operations;  // for allocations and exceptions
    std::optional<WaitingWanted> waiting;
    HeldWanted held = HeldWanted::none;
    bool counts_objects = false;  // allocations are weighed by their number, and not in bytes
};

void add_launch(Evidence& evidence, const profile::Profile& profile, const Reading& reading);

// For `changes::compare_code`.
std::set<changes::SampledMethod> sampled_methods(const Evidence& evidence);

}  // namespace perfgap::causes
