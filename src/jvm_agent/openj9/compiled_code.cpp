#include "jvm_agent/openj9/compiled_code.h"

#include <algorithm>
#include <utility>

#include "recording/openj9.h"
#include "sampler/host/signals.h"

namespace perfgap::jvm::openj9 {
namespace {

// What follows the map table in a TR_PersistentJittedBodyInfo. DDR describes it only up to there, so this is trusted
// only where its hotness is that of the body.
struct BodyDetails {
    int32_t start_count;
    uint16_t hot_count_delta, old_count_delta, flags;
    uint8_t interval_count, chances;
    int32_t hotness;
};
constexpr uint16_t is_profiling_body = 0x10, is_aot_body = 0x20;

}  // namespace

CompiledCode::CompiledCode(const Ddr& ddr) {
    Facts facts(ddr);
    const auto in_body = [&](std::string_view field) { return facts("J9JITExceptionTable", field); };
    at_ = {
        .method = in_body("ramMethod"),
        .start = in_body("startPC"),
        .cold_start = in_body("startColdPC"),
        .allocation = in_body("codeCacheAlloc"),
        .frame_words = in_body("totalFrameSize"),
        .hotness = in_body("hotness"),
        .body_info = in_body("bodyInfo"),
        .map_table = facts("TR_PersistentJittedBodyInfo", "_mapTable"),
    };
    known_ = facts.complete();
}

uint8_t CompiledCode::level_of(uintptr_t body) const {
    using enum recording::openj9::Level;
    const auto hotness = sampler::load<int32_t>(body + at_.hotness);
    constexpr int first = static_cast<int>(no_opt);
    auto level = static_cast<recording::openj9::Level>(std::clamp(first + hotness, first, static_cast<int>(scorching)));
    if (const uintptr_t info = word(body + at_.body_info); info != 0) {
        const auto details = sampler::load<BodyDetails>(info + at_.map_table + sizeof(uintptr_t));
        const uint16_t flags = details.hotness == hotness ? details.flags : 0;
        if ((flags & is_profiling_body) != 0 && level == hot) level = profiled_hot;
        if ((flags & is_profiling_body) != 0 && level == very_hot) level = profiled_very_hot;
        if ((flags & is_aot_body) != 0) level = aot;
    }
    return static_cast<uint8_t>(level);
}

std::optional<CompiledCode::Part> CompiledCode::on_reported(uintptr_t address, uint32_t size, uintptr_t body) {
    Part part{{.address = address, .size = size}};
    bool is_main = false, is_cold = false;
    const bool is_intact = sampler::run_guarded([&] {
        is_main = address == start_of(body);
        is_cold = address == word(body + at_.cold_start);
        if (!is_main && !is_cold) return;
        part.method = method_of(body);
        part.code.tier = level_of(body);
        if (const uintptr_t block = word(body + at_.allocation); is_main && address - block < 4096) {
            part.code.block_address = block;
            part.code.block_size = address - block + size;
        }
    });
    if (!is_intact || (!is_main && !is_cold)) return std::nullopt;
    const std::lock_guard lock(mutex_);
    if (std::exchange(bodies_[address], body) == body) return std::nullopt;
    if (is_main) part.code.compile_id = ++compilations_;
    return part;
}

bool CompiledCode::on_removed(uintptr_t address) {
    const std::lock_guard lock(mutex_);
    return bodies_.erase(address) > 0;
}

void CompiledCode::forget() {
    const std::lock_guard lock(mutex_);
    bodies_ = {};
    compilations_ = 0;
}

}  // namespace perfgap::jvm::openj9
