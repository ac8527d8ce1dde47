#pragma once

#include "profile/profile.h"

// What only recordings of OpenJ9 tell.
namespace perfgap::profile {

// Such as "warm"; empty for a tier that is not OpenJ9's.
std::string_view openj9_level(uint8_t tier);

// The share of its shared class cache's content that a JVM added itself; the largest, if there are several JVMs.
double shared_cache_filled(const Profile& recording);

// A launch that adds this much had to load and compile what later ones find ready.
constexpr bool is_cold_start(double filled) { return filled >= 0.05; }

}  // namespace perfgap::profile
