#include "base/units.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace perfgap {

TEST(Units, ParsesDurations) {
    EXPECT_DOUBLE_EQ(parse_seconds("250ms"), 0.25);
    EXPECT_DOUBLE_EQ(parse_seconds("1h30m"), 5400);
    EXPECT_DOUBLE_EQ(parse_seconds(" 1.5 S"), 1.5);
    EXPECT_DOUBLE_EQ(parse_seconds("7"), 7);
    for (const char* bad : {"", "fast", "-1s", "1h30", "1 2", "5 weeks"})
        EXPECT_THROW(parse_seconds(bad), UsageError) << bad;
}

TEST(Units, KnowsUnitsOfTimeAsProgramsPrintThem) {
    for (const char* unit : {"us", "\u00b5s", "\u03bcs", "usec", "micros", "Microseconds"})
        EXPECT_EQ(seconds_in(unit), 1e-6) << unit;
    for (const char* unit : {"m", "min", "mins", "Minutes"}) EXPECT_EQ(seconds_in(unit), 60) << unit;
    for (const char* unit : {"ms", "msecs", "millis"}) EXPECT_EQ(seconds_in(unit), 1e-3) << unit;
    for (const char* unit : {"s", "secs", "second"}) EXPECT_EQ(seconds_in(unit), 1) << unit;
    for (const char* other : {"", "ops", "weeks"}) EXPECT_EQ(seconds_in(other), std::nullopt) << other;
}

TEST(Units, ParsesSizesPercentagesAndCounts) {
    EXPECT_EQ(parse_bytes("512k"), 512U << 10);
    EXPECT_EQ(parse_bytes("2 GiB"), uint64_t{2} << 30);
    EXPECT_DOUBLE_EQ(parse_fraction("2%"), 0.02);
    EXPECT_DOUBLE_EQ(parse_fraction("0.5"), 0.005);
    EXPECT_EQ(parse_count("12"), 12);
    EXPECT_THROW(parse_count("1.5"), UsageError);
    EXPECT_THROW(parse_count("-1"), UsageError);
    EXPECT_FALSE(parse_number("nan"));
}

TEST(Units, FormatsForPeople) {
    EXPECT_EQ(format_number(1234567.8), "1,234,568");
    EXPECT_EQ(format_number(-0.012345), "-0.0123");
    EXPECT_EQ(format_number(9.9996), "10.0");
    EXPECT_EQ(format_number(42), "42");
    EXPECT_EQ(format_seconds(19.24e-6), "19.2 us");
    EXPECT_EQ(format_seconds(5400), "1.50 h");
    EXPECT_EQ(format_bytes(1536), "1.50 KiB");
    EXPECT_EQ(format_percent(0.0412, true), "+4.1%");
    EXPECT_EQ(format_percent(-0.0025), "-0.25%");
}

}  // namespace perfgap
