#pragma once

#include "profile/profile.h"

// How much a recorded program kept alive. That is what a collection of the whole heap left when the program ended, or
// the most that one left, if the agents were asked to look for the peak.
namespace perfgap::profile {

// Summed over the processes, as the runtime counted it. Empty unless each did; needs no samples.
std::optional<double> counted_live_heap(const Profile& profile);

// The same from the samples of `live`. Empty if no process was seen to its end.
std::optional<double> sampled_live_heap(const Profile& profile);

// The samples behind that, of `live` or an event that comes with it.
std::vector<Sample> known_to_live(const Profile& profile, recording::Event event);

// What each process held when it held most of that kind. Unless the agents looked for the peak, objects count if they
// survived any collection, and some may have died since.
std::vector<Sample> held_at_peak(const Profile& profile, recording::Event event);

}  // namespace perfgap::profile
