#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/unit.h"

namespace perfgap::report {

// Every run as a dot, and each group's mean with its interval.
struct RunPlot {
    struct Group {
        std::string name;
        std::vector<double> runs;
        double mean = 0, low = 0, high = 0;  // low and high are NaN where there is no interval
    };
    Unit unit = Unit::number;
    std::vector<Group> groups;
};

// Lines over time, such as warm-up curves. Lines of one group share a colour.
struct Curves {
    struct Line {
        std::string group;
        std::vector<double> seconds, values;
    };
    Unit unit = Unit::number;
    std::vector<Line> lines;
};

// From one total to another in steps that add up.
struct Waterfall {
    struct Step {
        std::string name;
        double delta = 0, low = 0, high = 0;
        bool significant = false;
    };
    Unit unit = Unit::seconds;
    std::string start_name, end_name;
    double start = 0;
    std::vector<Step> steps;
};

// A call tree with the self cost of each node: for one profile in `a`, or for two in `a` and `b`.
struct FlameGraph {
    enum class Kind : uint8_t { other, java, interpreted, inlined, native, kernel, ruby };
    struct Node {
        uint32_t parent = 0;  // always lower than the node's own index; node 0 is the root
        uint32_t name = 0;    // index into `names`
        Kind kind = Kind::other;
        double a = 0, b = 0;
    };
    Unit unit = Unit::samples;
    bool differential = false;
    std::string a_name, b_name;
    std::vector<std::string> names;
    std::vector<Node> nodes;

    // All the costs in `a`, split by time and thread, so that a page can filter them as --from, --to and --thread do.
    struct Timeline {
        struct Thread {
            std::string name;
            int64_t id = 0;
        };
        struct Cost {
            uint32_t node = 0, thread = 0, slice = 0;
            double cost = 0;
        };
        std::vector<double> edges;  // of the slices, in seconds as --from takes them; none if there are no times
        std::vector<Thread> threads;
        std::vector<Cost> costs;  // in order of node

        // The `perfgap top` command for these costs lacks the three filters, which the page may narrow.
        std::string command;
        std::string thread_pattern;  // of --thread
        bool ends_early = false;     // the last edge is that of --to
        std::string symbol_table;    // the key of the document's table of the same costs by symbol, if it has one
    };
    Timeline timeline;
};

// Nested tiles whose areas are sizes.
struct Treemap {
    struct Node {
        uint32_t parent = 0;  // always lower than the node's own index; node 0 is the whole
        std::string name;
        std::string field;    // by which its parent holds it; may be empty
        double total = 0;     // with its children's
        uint64_t object = 0;  // its address, if it stands for one object of a heap
    };
    Unit unit = Unit::bytes;
    std::vector<Node> nodes;
};

// Estimates with their intervals, over a setting that was varied. Lines of one group share a colour.
struct Trends {
    struct Point {
        double x = 0, value = 0, low = 0, high = 0;
    };
    struct Line {
        std::string group;
        bool dashed = false;
        std::vector<Point> points;
    };
    Unit unit = Unit::number;
    std::string x_name;
    std::vector<Line> lines;
};

// Memory in rows of cells. A cell shows its samples or, without any, its kind.
struct HeatMap {
    struct Cell {
        uint8_t kind = 0;  // index into `kinds`
        double samples = 0;
        std::string hottest;
    };
    struct Row {
        uint64_t address = 0;
        std::vector<Cell> cells;
    };
    uint64_t cell_bytes = 0;
    std::vector<std::string> kinds;  // at most six; the last is empty space
    std::vector<Row> rows;           // in order of address, and all of one length
};

// What went on over time, in equal slices. The series of a lane lie on top of each other.
struct Lanes {
    struct Series {
        std::string name;
        std::vector<double> values;
    };
    struct Lane {
        enum class Role : uint8_t { thread, other_threads, pauses, memory };
        std::string name;
        Role role = Role::thread;
        Unit unit = Unit::number;
        double full = 0;     // the value that fills its height
        size_t threads = 0;  // that share it
        std::vector<Series> series;
    };
    double from = 0, to = 0;  // in seconds
    std::vector<Lane> lanes;
};

struct Figure {
    std::string title;
    std::string note;
    std::variant<RunPlot, Curves, Waterfall, FlameGraph, Treemap, Trends, HeatMap, Lanes> data;
    bool leads = false;  // it shows the answer, so it goes before all tables
};

}  // namespace perfgap::report
