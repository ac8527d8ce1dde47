#pragma once

#include "base/input.h"
#include "profile/load.h"

// Other tools' profiles. Each `is_` looks only at the start of the content.
namespace perfgap::profile {

bool is_jfr(std::string_view start);
Profile read_jfr(const Input& input, Lines lines = Lines::wanted);

bool is_pprof(std::string_view start);
Profile read_pprof(const Input& input, Lines lines);

// Counts allocated objects whose sizes are unknown.
inline constexpr std::string_view objects_event = "objects";

// Its dump or its JSON.
bool is_stackprof(std::string_view start);
Profile read_stackprof(const Input& input);

bool is_vernier(std::string_view start);
Profile read_vernier(const Input& input);

bool is_speedscope(std::string_view start);
Profile read_speedscope(const Input& input);

bool is_tprof(std::string_view start);
Profile read_tprof(const Input& input);

bool is_perf_report(std::string_view start);
Profile read_perf_report(const Input& input);

// Addresses in generated code are looked up in a perf map of the right name that lies beside the file.
bool is_perf_script(std::string_view start);
Profile read_perf_script(const Input& input);

bool is_collapsed(std::string_view start);
Profile read_collapsed(const Input& input);

}  // namespace perfgap::profile
