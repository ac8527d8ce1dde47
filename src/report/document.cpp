#include "report/document.h"

#include "base/units.h"

namespace perfgap::report {

Cell text(std::string value, Tone tone) { return {.value = std::move(value), .tone = tone}; }
Cell count(int64_t value) { return {value, format_number(static_cast<double>(value))}; }
Cell number(double value) { return {value, format_number(value)}; }
Cell seconds(double value) { return {value, format_seconds(value)}; }
Cell bytes(int64_t value) { return {value, format_bytes(static_cast<double>(value))}; }
Cell percent(double fraction, bool with_sign) { return {fraction * 100, format_percent(fraction, with_sign)}; }
Cell flag(bool value) { return {value, value ? "yes" : "no"}; }

std::string Finding::heading() const {
    const std::string size = share + (share.empty() || amount.empty() ? "" : ", ") + amount;
    return size.empty() ? title : size + ": " + title;
}

}  // namespace perfgap::report
