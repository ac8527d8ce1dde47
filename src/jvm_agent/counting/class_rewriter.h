#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace perfgap::jvm {

// It has one method, `public static native void count(int)`. Every class loader finds the classes of java.lang, and
// every module may use them.
inline constexpr const char *counter_class_name = "java/lang/PerfgapCalls", *counter_method = "count",
                            *counter_descriptor = "(I)V";
std::string counter_class_file();

// Empty if the file is damaged.
std::string_view name_in_class_file(std::string_view bytes);

// By the name of a method, what it passes to `count`.
using CounterNumbers = std::map<std::string, size_t, std::less<>>;

struct RewrittenClass {
    std::string bytes;              // empty if the class stays as it is
    std::vector<size_t> uncounted;  // the numbers of the methods whose calls cannot all be counted
};

// Has all methods of these names call `count` first.
RewrittenClass with_counters(std::string_view bytes, const CounterNumbers& methods);

}  // namespace perfgap::jvm
