#pragma once

#include <set>

#include "profile/profile.h"

// What a JFR file's events stand for. That depends on who wrote the file and how it was set up, so it is settled
// once all have been read.
namespace perfgap::profile::jfr {

struct Findings {
    std::map<std::string, std::string> settings;  // the JDK's as "ExecutionSample#period"; async-profiler's by name
    // The JDK's periods again, by time. They change when another recording starts or ends.
    std::map<std::string, std::map<int64_t, std::string>> periods;

    // Execution samples, each of weight 1. async-profiler marks those of its CPU timer as default, and a
    // wall-clock sample with what the thread was doing.
    std::vector<Sample> by_default, runnable, asleep;
    std::vector<Sample> cpu_time;  // weighed in seconds by the JVM
    std::vector<Sample> wall_runnable, wall_asleep;

    // For these, `objects` holds the size of the sampled object until weights are settled.
    std::vector<Sample> in_new_tlab, outside_tlab, live;
    std::vector<Sample> allocation_samples;

    // By time and thread id: the bytes that each thread had allocated since it started.
    std::map<int64_t, std::map<int64_t, double>> allocated;
    std::set<int64_t> started_threads, carrier_threads;

    std::vector<Sample> exceptions;
    std::map<int64_t, double> throwables;  // by time, how many the JVM had made

    std::multimap<uint64_t, size_t> pauses_without_cause;  // by collection, their places in the profile

    // Datadog's own samplers may run beside the JDK's.
    std::vector<Sample> datadog_cpu, datadog_alloc, datadog_live, datadog_exceptions;
    std::map<NameId, double> datadog_thrown;  // by class
};

void settle_weights(Findings findings, Profile& profile);

}  // namespace perfgap::profile::jfr
